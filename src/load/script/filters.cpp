#include "load/script/filters.h"

#include <fmt/chrono.h>
#include <openssl/evp.h>

#include <array>
#include <cmath>
#include <iomanip>
#include <map>
#include <sstream>

#include "base/error.h"
#include "base/time.h"
#include "formats/encodings.h"
#include "load/script/template.h"

namespace muster::load {
namespace {

ValueFilter digest_filter(const EVP_MD* algorithm) {
  return [algorithm](const std::string& value) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    if (EVP_Digest(value.data(), value.size(), digest.data(), &size, algorithm, nullptr) != 1)
      throw StepError("this machine's OpenSSL lacks that hash");
    return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + size, ""));
  };
}

ValueFilter escape_filter(Escape escape) {
  return [escape](const std::string& value) {
    std::string out;
    append_escaped(out, value, escape);
    return out;
  };
}

Seconds time_in(const std::string& milliseconds) {
  constexpr double year_10000 = 253'402'300'800'000;
  const std::optional<double> number = parse_number(milliseconds);
  if (!number || *number < 0 || *number >= year_10000)
    throw StepError("a date needs milliseconds since 1970, as $now gives them");
  return *number / 1000;
}

ValueFilter date_filter(const std::string& format) {
  return [format](const std::string& value) {
    if (format.empty()) return format_timestamp(time_in(value));
    const auto seconds = static_cast<std::time_t>(time_in(value));
    const std::tm parts = fmt::gmtime(seconds);
    std::ostringstream out;
    out << std::put_time(&parts, replace_all(format, "%s", std::to_string(seconds)).c_str());
    return out.str();
  };
}

ValueFilter shift_filter(Seconds by_s) {
  return [by_s](const std::string& value) { return std::to_string(std::llround((time_in(value) + by_s) * 1000)); };
}

std::string to_base64_url(const std::string& value) {
  return replace_all(replace_all(replace_all(to_base64(value), "+", "-"), "/", "_"), "=", "");
}

}  // namespace

ValueFilter filter_named(std::string_view text) {
  static const std::map<std::string, ValueFilter, std::less<>> plain{{"base64", to_base64},
                                                                     {"base64url", to_base64_url},
                                                                     {"md5", digest_filter(EVP_md5())},
                                                                     {"sha1", digest_filter(EVP_sha1())},
                                                                     {"sha256", digest_filter(EVP_sha256())},
                                                                     {"sha512", digest_filter(EVP_sha512())},
                                                                     {"upper", upper},
                                                                     {"lower", lower},
                                                                     {"url", escape_filter(Escape::url)},
                                                                     {"json", escape_filter(Escape::json)},
                                                                     {"date", date_filter("")}};
  if (const auto found = plain.find(text); found != plain.end()) return found->second;
  if (const std::size_t open = text.find('('); open != std::string_view::npos && text.ends_with(')')) {
    const std::string_view name = text.substr(0, open);
    const std::string argument(text.substr(open + 1, text.size() - open - 2));
    if (name == "date") return date_filter(argument);
    if (name == "plus" || name == "minus") return shift_filter(parse_duration(argument) * (name == "plus" ? 1 : -1));
  }
  Strings known{"raw", "date(FORMAT)", "plus(DURATION)", "minus(DURATION)"};
  for (const auto& [name, filter] : plain) known.push_back(name);
  throw InputError(fmt::format("there is no filter \"{}\"", text), suggestion(text, known));
}

}  // namespace muster::load
