#include "net/url.h"

#include <fmt/core.h>

#include <boost/url/parse.hpp>

#include "base/error.h"

namespace muster::net {

Target Target::parse(std::string_view text) {
  // Browsers and curl leave these as they are, although RFC 3986 does not allow them.
  std::string escaped;
  for (const char c : text) {
    const bool is_odd = static_cast<unsigned char>(c) > 0x7E || contains("\"<>[\\]^`{|}", {&c, 1});
    escaped += is_odd ? percent_encode({&c, 1}) : std::string(1, c);
  }
  const auto url = boost::urls::parse_origin_form(escaped);
  if (!url) throw InputError("the request's path or query is malformed", "escape it as in a URL");
  Target target;
  for (std::string segment : url->segments()) target.segments.push_back(std::move(segment));
  for (const auto& parameter : url->encoded_params()) {
    if (parameter.has_value) target.query[percent_decode(parameter.key)] = percent_decode(parameter.value);
  }
  return target;
}

}  // namespace muster::net
