#include "runners/googletest/json_report.h"

#include <boost/nowide/utf/convert.hpp>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace muster::googletest {
namespace {

using nlohmann::json;

constexpr int suite_depth = 2;
constexpr int test_depth = 3;

/// Where `char` is signed, GoogleTest writes each byte of a UTF-8 name as a character of its own.
std::string original_bytes(const std::string& name) {
  std::string bytes;
  for (const char32_t character :
       boost::nowide::utf::convert_string<char32_t>(name.data(), name.data() + name.size())) {
    if (character > 0xff) return name;
    bytes += static_cast<char>(character);
  }
  return valid_utf8(bytes) == bytes ? bytes : name;
}

/// Picks out the few fields wanted, which is several times faster than building the document.
class Reader final : public nlohmann::json_sax<json> {
 public:
  std::vector<ReportedTest> tests;

  bool start_object(std::size_t /*size*/) override {
    if (++depth_ == test_depth) tests.push_back({suite_});
    return true;
  }

  bool end_object() override {
    if (depth_-- == test_depth && tests.back().name.empty() && tests.back().failures.empty()) tests.pop_back();
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool string(std::string& value) override {
    if (depth_ == suite_depth && key_ == "name") suite_ = original_bytes(value);
    if (depth_ == test_depth) read_field(tests.back(), value);
    if (depth_ > test_depth && key_ == "failure") tests.back().failures.append(original_bytes(value)).push_back('\n');
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const json::exception& error) override {
    throw Error(std::string("GoogleTest's JSON report is malformed: ") + error.what());
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool binary(json::binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }

 private:
  void read_field(ReportedTest& test, const std::string& value) const {
    if (key_ == "name") test.name = original_bytes(value);
    if (key_ == "result") test.skipped = value == "SKIPPED";
    if (key_ == "timestamp") test.started = value > "1971";
    if (key_ == "time") test.duration_s = parse_number(value.substr(0, value.find('s'))).value_or(0);
  }

  int depth_ = 0;
  std::string key_;
  std::string suite_;
};

}  // namespace

std::vector<ReportedTest> read_json_report(std::string_view text) {
  Reader reader;
  json::sax_parse(valid_utf8(text), &reader);
  return std::move(reader.tests);
}

}  // namespace muster::googletest
