#include "load/script/secrets.h"

#include <algorithm>

#include "formats/encodings.h"
#include "load/script/escaping.h"
#include "load/script/responses/search.h"

namespace muster::load {
namespace {

// Hiding each "1" or "on" would leave nothing to read.
constexpr std::size_t shortest_secret = 3;

std::string secret_names() {
  return R"((?:passw|pwd|secret|token|api.?key|[-_]key|auth(?!ors?\b)|session|cookie|credential|signature))";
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

std::string masked(std::string text, const Strings& secrets) {
  Strings spellings;
  for (const std::string& secret : secrets) {
    if (secret.size() >= shortest_secret) std::ranges::move(spellings_of(secret), std::back_inserter(spellings));
  }
  std::ranges::sort(spellings, std::greater(), &std::string::size);
  for (const std::string& spelling : spellings) text = replace_all(std::move(text), spelling, mask);
  const std::string name = secret_names() + R"([\w.%$-]{0,40})";
  // A header, a JSON member, a query or form field, a part of a multipart form, and an XML element.
  const Strings patterns{R"((?m)^(?!www-)[\w-]{0,40})" + name + R"(: ([^\r\n]+))",
                         name + R"("\s*:\s*"((?:[^"\\]|\\.)++))", name + R"(=([^&\s"']+))",
                         name + R"("\r\n\r\n([^\r\n]+))", R"(<[\w:]{0,40})" + name + ">([^<]+)"};
  for (const std::string& pattern : patterns) {
    text = mask_matches({pattern, true, true}, text);
  }
  return text;
}

}  // namespace muster::load
