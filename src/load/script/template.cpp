#include "load/script/template.h"

#include <fmt/core.h>

#include <cctype>

#include "base/error.h"
#include "base/time.h"
#include "formats/encodings.h"

namespace muster::load {
namespace {

using Part = Template::Part;

std::string new_guid(const std::string& format) {
  const std::uint64_t high = randomness()();
  const std::uint64_t low = randomness()();
  std::string guid = fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xFFFFU,
                                 high & 0xFFFU, 0x8000U | (low >> 50U), low & 0xFFFF'FFFF'FFFFU);
  if (format == "N") return replace_all(std::move(guid), "-", "");
  if (format == "B") return "{" + guid + "}";
  return format == "P" ? "(" + guid + ")" : guid;
}

void append_value(std::string& out, const Part& part, std::string_view value) {
  if (part.charset.empty()) return append_escaped(out, value, part.escape);
  try {
    // JSON escapes characters, and a URL bytes.
    const bool is_json = part.escape == Escape::json;
    std::string text;
    append_escaped(text, value, is_json ? Escape::json : Escape::none);
    append_escaped(out, to_charset(text, part.charset), is_json ? Escape::none : part.escape);
  } catch (const InputError& error) {
    throw StepError(error.what());
  }
}

std::string filtered(const Part& part, const Scope& scope) {
  std::string value = part.unfiltered->fill(scope);
  for (const ValueFilter& filter : part.filters) value = filter(value);
  return value;
}

std::string generate(const Part& part, const Scope& scope) {
  switch (part.kind) {
    case Template::Kind::user:
      return std::to_string(scope.user);
    case Template::Kind::iteration:
      return std::to_string(scope.iteration);
    case Template::Kind::is_new:
      return scope.is_new ? "True" : "False";
    case Template::Kind::filtered:
      return filtered(part, scope);
    case Template::Kind::guid:
      return new_guid(part.text);
    case Template::Kind::random:
      return std::to_string(std::uniform_int_distribution(part.least, part.most)(randomness()));
    default:
      return std::to_string(static_cast<std::int64_t>(unix_now() * 1000));
  }
}

}  // namespace

std::mt19937_64& randomness() {
  thread_local std::mt19937_64 engine = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return engine;
}

double random_fraction() { return std::uniform_real_distribution()(randomness()); }

void Template::add(Part part) {
  may_be_secret |= part.kind == Kind::variable || part.kind == Kind::column;
  if (part.kind == Kind::filtered) {
    may_be_secret |= part.unfiltered->may_be_secret;
    has_extracted_value |= part.unfiltered->has_extracted_value;
    if (part.unfiltered->is_constant())
      part = {.text = filtered(part, {}), .escape = part.escape, .charset = part.charset};
  }
  if (part.kind != Kind::text) return parts_.push_back(std::move(part));
  if (part.text.empty()) return;
  if (empty() || parts_.back().kind != Kind::text) parts_.emplace_back();
  append_value(parts_.back().text, part, part.text);
}

void Template::append_to(std::string& out, const Scope& scope) const {
  for (const Part& part : parts_) {
    if (part.kind == Kind::text) {
      out += part.text;
    } else if (part.kind == Kind::column) {
      append_value(out, part, part.table->rows[scope.rows[part.slot]][part.column]);
    } else if (part.kind != Kind::variable) {
      append_value(out, part, generate(part, scope));
    } else if (const std::optional<std::string>& value = scope.variables[part.slot]) {
      append_value(out, part, *value);
    } else {
      throw StepError("{{" + part.text + "}} has no value");
    }
  }
}

std::string Template::fill(const Scope& scope) const {
  std::string out;
  append_to(out, scope);
  return out;
}

std::string_view Template::constant_start() const {
  return empty() || parts_.front().kind != Kind::text ? std::string_view() : parts_.front().text;
}

}  // namespace muster::load
