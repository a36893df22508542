#include "load/http/exchange.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace muster::load {
namespace {

// A larger buffer is given back, so that idle users stay small.
constexpr std::size_t most_idle_bytes = 2048;
// The body of an error is kept up to this size, for a sample.
constexpr std::size_t most_error_bytes = 65536;

}  // namespace

std::size_t end_of_head(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find("\n\n"), bytes.find("\n\r\n"));
  return end == std::string_view::npos ? 0 : bytes.find('\n', end + 1) + 1;
}

bool is_token(std::string_view word) {
  const auto is_allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("!#$%&'*+-.^_`|~", {&c, 1});
  };
  return !word.empty() && std::ranges::all_of(word, is_allowed);
}

void Response::clear() {
  status = 0;
  size = 0;
  sets_cookies = is_decoded = false;
  headers.clear();
  drop_body();
}

void Response::drop_body() {
  body.clear();
  if (body.capacity() > most_idle_bytes) body.shrink_to_fit();
}

void Response::add_header(std::string_view name, std::string_view value) {
  constexpr std::string_view set_cookie = "set-cookie";
  if (name.size() == set_cookie.size() && equal_ignoring_case(name, set_cookie)) sets_cookies = true;
  const std::size_t start = headers.size();
  headers.resize(start + name.size() + value.size() + 4);
  char* next = headers.data() + start;
  for (const std::string_view part : {name, std::string_view(": "), value, std::string_view("\r\n")}) {
    next += part.copy(next, part.size());
  }
}

void Response::add_body(std::string_view bytes) {
  size += bytes.size();
  if (keeps_body ? size <= most_kept_bytes : status >= 400 && size <= most_error_bytes) body.append(bytes);
}

std::optional<std::string_view> Response::header(std::string_view name) const {
  // Most names are absent, so each line is first tried by where its colon would be.
  for (std::string_view rest = headers; rest.size() > name.size();) {
    const std::size_t end = rest.find('\n');
    const std::size_t start = name.size() + 2;
    if (start < end && rest[name.size()] == ':' && equal_ignoring_case(rest.substr(0, name.size()), name))
      return rest.substr(start, end - 1 - start);
    rest.remove_prefix(std::min(end, rest.size() - 1) + 1);
  }
  return std::nullopt;
}

}  // namespace muster::load
