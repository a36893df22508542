#include "load/script/secrets.h"

#include <algorithm>

#include "formats/encodings.h"
#include "load/http/exchange.h"
#include "load/script/escaping.h"
#include "load/script/responses/search.h"

namespace muster::load {
namespace {

// Hiding each "1" or "on" would leave nothing to read.
constexpr std::size_t shortest_secret = 3;
// Shorter values of cookies and headers are settings, such as "true".
constexpr std::size_t shortest_token = 8;

std::string secret_names() {
  return R"((?:passw|pwd|secret|token|api.?key|[-_]key|auth(?!ors?\b)|session|cookie|credential|signature|)"
         R"(jwt|bearer|pass(?:phrase|code)|(?<![a-z])(?:pass|key)\b))";
}

Strings spellings_of(const std::string& secret) {
  Strings all{secret, to_base64(secret)};
  for (const Escape escape : {Escape::url, Escape::form, Escape::json})
    append_escaped(all.emplace_back(), secret, escape);
  return all;
}

std::string mask_matches(const Search& search, std::string_view text) {
  std::string out;
  std::size_t from = 0;
  while (const std::optional<Match> match = find(search, text, from)) {
    const auto start = static_cast<std::size_t>(match->value.data() - text.data());
    out.append(text.substr(from, start - from)).append(mask);
    from = match->end;
  }
  return out.append(text.substr(from));
}

}  // namespace

bool is_secret_name(std::string_view name) { return find({secret_names(), true, true}, name).has_value(); }

void add_secrets_in_headers(std::string_view lines, Strings& secrets) {
  const auto add = [&](std::string_view token) {
    if (token.size() >= shortest_token) secrets.emplace_back(token);
  };
  for_each_header(lines, [&](std::string_view written, std::string_view value) {
    const std::string name = lower(written);
    if (name == "cookie" || name == "set-cookie") {
      for (const std::string& pair : split(name == "cookie" ? value : value.substr(0, value.find(';')), ';'))
        add(trim(std::string_view(pair).substr(pair.find('=') + 1)));
    } else if (is_secret_name(name) && !name.ends_with("-authenticate") && !name.starts_with("access-control-")) {
      add(value.substr(value.rfind(' ') + 1));
    }
  });
}

std::string masked(std::string text, const Strings& secrets) {
  Strings spellings;
  for (const std::string& secret : secrets) {
    if (secret.size() >= shortest_secret) std::ranges::move(spellings_of(secret), std::back_inserter(spellings));
  }
  std::ranges::sort(spellings, std::greater(), &std::string::size);
  for (const std::string& spelling : spellings) text = replace_all(std::move(text), spelling, mask);
  const std::string name = secret_names() + R"([\w.%$-]{0,40})";
  // A header, a JSON member, a query or form field, a part of a multipart form, an XML element, and an HTML field.
  const Strings patterns{R"((?m)^(?!www-)[\w-]{0,40})" + name + R"(: ([^\r\n]+))",
                         name + R"("\s*:\s*"((?:[^"\\]|\\.)++))",
                         name + R"(=([^&\s"']+))",
                         name + R"("\r\n\r\n([^\r\n]+))",
                         R"(<[\w:]{0,40})" + name + ">([^<]+)",
                         name + R"(["'][^<>]{0,200}?\s(?:value|content)=["']([^"']+))"};
  for (const std::string& pattern : patterns) {
    text = mask_matches({pattern, true, true}, text);
  }
  return text;
}

}  // namespace muster::load
