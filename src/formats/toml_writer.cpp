#include "formats/toml_writer.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <cmath>
#include <sstream>

namespace muster {
namespace {

std::string exact_duration(Seconds duration) {
  if (duration > 0 && std::fmod(duration, 60) == 0) return fmt::format("{:.15g}m", duration / 60);
  if (std::fmod(duration, 1) == 0) return fmt::format("{:.15g}s", duration);
  return fmt::format("{:.15g}ms", duration * 1000);
}

}  // namespace

std::string toml_text(const std::string& text) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return std::move(out).str();
}

TomlWriter& TomlWriter::raw(std::string_view key, const std::string& value) {
  pairs_.push_back(fmt::format("{} = {}", key, value));
  return *this;
}

TomlWriter& TomlWriter::text(std::string_view key, std::string_view value, std::string_view usual) {
  return value == usual ? *this : raw(key, toml_text(std::string(value)));
}

TomlWriter& TomlWriter::number(std::string_view key, double value, double usual) {
  return value == usual ? *this : raw(key, fmt::format("{:.15g}", value));
}

TomlWriter& TomlWriter::flag(std::string_view key, bool value, bool usual) {
  return value == usual ? *this : raw(key, value ? "true" : "false");
}

TomlWriter& TomlWriter::duration(std::string_view key, Seconds value, Seconds usual) {
  return value == usual ? *this : text(key, exact_duration(value));
}

TomlWriter& TomlWriter::table(std::string_view key, const TomlWriter& inner) {
  return inner.pairs_.empty() ? *this : raw(key, inner.in_line());
}

TomlWriter& TomlWriter::table(std::string_view key, const StringMap& values) {
  TomlWriter inner;
  for (const auto& [name, value] : values) inner.raw(toml_text(name), toml_text(value));
  return table(key, inner);
}

TomlWriter& TomlWriter::raw_list(std::string_view key, const Strings& items) {
  constexpr std::size_t widest_line = 80;
  if (items.empty()) return *this;
  const std::string line = join(items, ", ");
  if (items.size() == 1 || line.size() <= widest_line) return raw(key, "[" + line + "]");
  return raw(key, "[\n  " + join(items, ",\n  ") + ",\n]");
}

std::string TomlWriter::in_line() const { return "{ " + join(pairs_, ", ") + " }"; }

std::string TomlWriter::in_lines() const { return pairs_.empty() ? "" : join(pairs_, "\n") + "\n"; }

}  // namespace muster
