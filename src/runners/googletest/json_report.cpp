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

/// Each number ends a line of its own. Within a string, a quote is escaped.
std::string with_plain_numbers(std::string_view text) {
  constexpr std::string_view after_key = "\": ";
  std::string plain;
  plain.reserve(text.size());
  std::size_t copied = 0;
  for (std::size_t at = text.find(after_key); at != std::string_view::npos; at = text.find(after_key, at)) {
    const bool is_escaped = at > 0 && text[at - 1] == '\\';
    at += after_key.size();
    if (is_escaped || at == text.size() || text[at] < '0' || text[at] > '9') continue;
    const std::string_view rest = text.substr(at, text.find('\n', at) - at);
    const std::string_view number = rest.substr(0, rest.find_last_of("0123456789") + 1);
    if (number.find_first_of("\"}]") != std::string_view::npos) continue;
    plain.append(text.substr(copied, at - copied)).append(digits_of(number));
    copied = at + number.size();
  }
  return plain.append(text.substr(copied));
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
    if (key_ == "time")
      test.duration_s = parse_number(replace_all(value.substr(0, value.find('s')), ",", ".")).value_or(0);
  }

  int depth_ = 0;
  std::string key_;
  std::string suite_;
};

}  // namespace

std::string digits_of(std::string_view number) {
  std::string digits(number);
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  return digits;
}

std::vector<ReportedTest> read_json_report(std::string_view text) {
  Reader reader;
  json::sax_parse(valid_utf8(with_plain_numbers(text)), &reader);
  return std::move(reader.tests);
}

}  // namespace muster::googletest
