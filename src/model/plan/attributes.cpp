#include "model/plan/attributes.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.h"

namespace muster {
namespace {

constexpr std::string_view operator_characters = "=!<>";

using Version = std::vector<double>;

std::optional<Version> parse_version(std::string_view text) {
  Version parts;
  for (const std::string& part : split(text, '.')) {
    const std::optional<double> number = parse_number(part);
    if (!number || part.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
    parts.push_back(*number);
  }
  return parts;
}

/// Compares as far as `wanted` goes, so that 97.0.4692 is 97. Nothing unless both are numbers or versions.
std::optional<std::partial_ordering> compare(const std::string& name, const std::string& value,
                                             const std::string& wanted) {
  // A quantity has decimal places (7.5 is over 7.25); anything else is a version (3.10 is over 3.9).
  const bool is_quantity = name.ends_with("_gb") || name.ends_with("_ghz") || wanted.starts_with('-');
  const std::optional<double> number = parse_number(value);
  const std::optional<double> wanted_number = parse_number(wanted);
  if (is_quantity && number && wanted_number) return *number <=> *wanted_number;
  std::optional<Version> version = parse_version(value);
  const std::optional<Version> wanted_version = parse_version(wanted);
  if (!version || !wanted_version) return std::nullopt;
  version->resize(wanted_version->size());
  return *version <=> *wanted_version;
}

std::pair<std::string, std::optional<std::string>> parse_assignment(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string name = lower(trim(assignment.substr(0, equals)));
  if (name.empty() || name.find_first_of(operator_characters) != std::string::npos) {
    throw InputError(fmt::format("\"{}\" is not an attribute", assignment), "write name=value, or just a name");
  }
  if (equals == std::string_view::npos) return {name, std::nullopt};
  return {name, std::string(trim(assignment.substr(equals + 1)))};
}

}  // namespace

void add_attribute(Attributes& attributes, std::string_view assignment) {
  const auto [name, value] = parse_assignment(assignment);
  Strings& values = attributes[name];
  if (!value || value->empty()) return;
  const std::string& added = *value;
  if (std::ranges::none_of(values, [&](const std::string& old) { return equal_ignoring_case(old, added); })) {
    values.push_back(added);
  }
}

bool remove_attribute(Attributes& attributes, std::string_view assignment) {
  const auto [name, value] = parse_assignment(assignment);
  const auto found = attributes.find(name);
  if (found == attributes.end()) return false;
  if (value) {
    const std::string& removed = *value;
    const auto is_removed = [&](const std::string& old) { return equal_ignoring_case(old, removed); };
    if (std::erase_if(found->second, is_removed) == 0) return false;
  }
  if (!value || found->second.empty()) attributes.erase(found);
  return true;
}

std::string describe_attribute(const std::string& name, const Strings& values) {
  return values.empty() ? name : name + "=" + join(values, ",");
}

Requirement::Requirement(std::string_view text) {
  const std::size_t start = std::min(text.find_first_of(operator_characters), text.size());
  const std::size_t end = std::min(text.find_first_not_of(operator_characters, start), text.size());
  name_ = lower(trim(text.substr(0, start)));
  comparison_ = text.substr(start, end - start);
  value_ = trim(text.substr(end));
  if (comparison_ == "==") comparison_ = "=";
  const bool orders = comparison_ == "<" || comparison_ == "<=" || comparison_ == ">" || comparison_ == ">=";
  const bool known = orders || comparison_ == "=" || comparison_ == "!=";
  if (name_.empty() || (!comparison_.empty() && (!known || value_.empty()))) {
    throw InputError(fmt::format("\"{}\" is not a requirement", text), "write gpu, os=linux, os!=windows or cpus>=8");
  }
  if (orders && !compare(name_, value_, value_)) {
    throw InputError(fmt::format("in \"{}\", {} is not a number or a version", text, value_));
  }
}

bool Requirement::met_by(const Attributes& attributes) const {
  const auto found = attributes.find(name_);
  if (comparison_.empty()) return found != attributes.end();
  const bool any = found != attributes.end() &&
                   std::ranges::any_of(found->second, [&](const std::string& value) { return met_by_value(value); });
  return any != (comparison_ == "!=");
}

bool Requirement::met_by_value(const std::string& value) const {
  const std::optional<std::partial_ordering> order = compare(name_, value, value_);
  if (comparison_ == "=" || comparison_ == "!=") return order ? std::is_eq(*order) : equal_ignoring_case(value, value_);
  if (!order) return false;
  if (std::is_eq(*order)) return comparison_.ends_with('=');
  return std::is_lt(*order) == comparison_.starts_with('<');
}

bool meets_all(const Attributes& attributes, const Strings& requirements) {
  return std::ranges::all_of(requirements,
                             [&](const std::string& text) { return Requirement(text).met_by(attributes); });
}

}  // namespace muster
