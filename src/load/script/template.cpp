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

void append_url_encoded(std::string& out, std::string_view value, bool plus_for_space) {
  for (const char c : value) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_' || c == '~') {
      out += c;
    } else {
      out += c == ' ' && plus_for_space ? "+" : percent_encode({&c, 1});
    }
  }
}

void append_escaped(std::string& out, const Part& part, std::string_view value) {
  std::string converted;
  try {
    if (!part.charset.empty()) value = converted = to_charset(value, part.charset);
  } catch (const InputError& error) {
    throw StepError(error.what());
  }
  if (part.escape == Template::Escape::query || part.escape == Template::Escape::form) {
    return append_url_encoded(out, value, part.escape == Template::Escape::form);
  }
  if (part.escape == Template::Escape::header && value.find_first_of("\r\n") != std::string_view::npos) {
    throw StepError("a header's value holds a line break");
  }
  out += value;
}

std::string generate(const Part& part, const Scope& scope) {
  switch (part.kind) {
    case Template::Kind::user:
      return std::to_string(scope.user);
    case Template::Kind::iteration:
      return std::to_string(scope.iteration);
    case Template::Kind::is_new:
      return scope.is_new ? "True" : "False";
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
  if (part.kind != Kind::text) return parts_.push_back(std::move(part));
  if (part.text.empty()) return;
  if (empty() || parts_.back().kind != Kind::text) parts_.emplace_back();
  append_escaped(parts_.back().text, part, part.text);
}

void Template::append_to(std::string& out, const Scope& scope) const {
  for (const Part& part : parts_) {
    if (part.kind == Kind::text) {
      out += part.text;
    } else if (part.kind == Kind::column) {
      append_escaped(out, part, part.table->rows[scope.rows[part.slot]][part.column]);
    } else if (part.kind != Kind::variable) {
      append_escaped(out, part, generate(part, scope));
    } else if (const std::optional<std::string>& value = scope.variables[part.slot]) {
      append_escaped(out, part, *value);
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
