#include "load/script/escaping.h"

#include <cctype>
#include <utility>

#include "base/text.h"
#include "load/script/responses/json_value.h"
#include "load/script/template.h"

namespace muster::load {
namespace {

void append_url_encoded(std::string& out, std::string_view value, bool plus_for_space) {
  for (const char c : value) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_' || c == '~') {
      out += c;
    } else {
      out += c == ' ' && plus_for_space ? "+" : percent_encode({&c, 1});
    }
  }
}

}  // namespace

void append_escaped(std::string& out, std::string_view value, Escape escape) {
  if (escape == Escape::url || escape == Escape::form) return append_url_encoded(out, value, escape == Escape::form);
  if (escape == Escape::json) return append_json_escaped(out, value);
  if (escape == Escape::header && value.find_first_of("\r\n") != std::string_view::npos) {
    throw StepError("a header's value holds a line break");
  }
  out += value;
}

Syntax Syntax::of_content_type(std::string_view type) {
  const std::string name = lower(type.substr(0, type.find(';')));
  return Syntax(contains(name, "json")                    ? Kind::json
                : contains(name, "x-www-form-urlencoded") ? Kind::form
                                                          : Kind::plain);
}

void Syntax::read(std::string_view text) {
  if (kind_ == Kind::json) {
    for (const char c : text) {
      if (std::exchange(after_backslash_, false)) continue;
      after_backslash_ = c == '\\';
      inside_ ^= c == '"';
    }
  } else if (kind_ == Kind::form) {
    inside_ |= contains(text, "=");
  } else if (kind_ == Kind::url) {
    if (const std::size_t scheme = text.find("://"); scheme < text.find_first_of("/?&")) text.remove_prefix(scheme + 3);
    inside_ |= text.find_first_of("/?&") != std::string_view::npos;
  }
}

Escape Syntax::escape_for_value() const {
  if (!inside_) return Escape::none;
  return kind_ == Kind::json ? Escape::json : kind_ == Kind::form ? Escape::form : Escape::url;
}

}  // namespace muster::load
