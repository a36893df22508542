#include "load/formats/reading.h"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "base/error.h"

namespace muster::load {
void add_once(Strings& lines, const std::string& line) {
  if (std::ranges::count(lines, line) == 0) lines.push_back(line);
}

LoadPlan plan_for(Test test) {
  LoadPlan plan{.name = test.name};
  plan.scenarios.push_back({.place = test.place, .name = test.name});
  plan.scenarios.front().tests.push_back(std::move(test));
  return plan;
}

void set_parameter(Test& test, const std::string& name, const std::string& value) {
  if (test.visual_studio)
    std::erase_if(test.parameters, [&](const auto& entry) { return equal_ignoring_case(entry.first, name); });
  test.parameters[name] = value;
}

void Reading::refuse_custom(const std::string& place, const std::string& what) {
  if (overrides.skip_custom) return add_once(notes, fmt::format("{}: skipped {}", place, what));
  met_custom_ = true;
  add_once(refusals_, fmt::format("{}: {} is .NET code that Muster cannot run", place, what));
}

void Reading::refuse_unsupported(const std::string& place, const std::string& what) {
  if (overrides.skip_custom) return add_once(notes, fmt::format("{}: skipped {}", place, what));
  add_once(refusals_, fmt::format("{}: Muster cannot bring about {}; --skip-custom runs without", place, what));
}

bool Reading::has_file(const std::string& place, const std::string& file) {
  std::error_code unreadable;
  add_once(used, file);
  if (fs::exists(file, unreadable)) return true;
  add_once(refusals_, fmt::format("{}: there is no file {}", place, file));
  return false;
}

void Reading::throw_refusals() const {
  if (refusals_.empty()) return;
  throw InputError(join(refusals_, "\n"), met_custom_ ? "--skip-custom runs the test without its custom code"
                                                      : "paths count from the file that holds them");
}

void Reading::open(const std::string& place, const std::string& file) {
  if (std::ranges::count(open_files_, file) > 0) throw InputError(fmt::format("{}: {} includes itself", place, file));
  open_files_.push_back(file);
}

std::uint32_t usual_users(double rate) {
  // Enough for responses that take a second.
  return rate > 0 ? static_cast<std::uint32_t>(std::clamp(rate, 100.0, 10'000.0)) : 1;
}

void include(Test included, Test& test, std::vector<Step>& steps) {
  test.visual_studio |= included.visual_studio;
  for (const auto& [name, value] : std::exchange(test.parameters, std::move(included.parameters)))
    set_parameter(test, name, value);
  for (Table& table : included.tables) {
    const auto same = std::ranges::find(test.tables, table.name, &Table::name);
    if (same == test.tables.end()) {
      test.tables.push_back(std::move(table));
    } else if (same->file != table.file) {
      throw InputError(fmt::format("{}: the data {} is another file at {}", table.place, table.name, same->place),
                       "rename one");
    }
  }
  std::ranges::move(included.steps, std::back_inserter(steps));
}

NetRule::NetRule(const visual_studio::Setting& rule)
    : element(rule),
      full_name_(trim(split(rule.required("Classname"), ',').front())),
      parameters_(pairs_in(rule, "RuleParameters/RuleParameter")) {}

std::string NetRule::name() const {
  return full_name_.starts_with("Microsoft.") ? full_name_.substr(full_name_.rfind('.') + 1) : "";
}

std::string NetRule::text(const std::string& parameter) const {
  const auto found =
      std::ranges::find(parameters_, lower(parameter), [](const auto& entry) { return lower(entry.first); });
  return found == parameters_.end() ? "" : found->second;
}

bool NetRule::flag(const std::string& parameter, bool otherwise) const {
  const std::string word = lower(trim(text(parameter)));
  if (!word.empty() && word != "true" && word != "false") element.fail(parameter + " must be True or False");
  return word.empty() ? otherwise : word == "true";
}

double NetRule::number(const std::string& parameter, double otherwise) const {
  if (trim(text(parameter)).empty()) return otherwise;
  const std::optional<double> number = parse_number(trim(text(parameter)));
  if (!number) element.fail(fmt::format("{} must be a number, not \"{}\"", parameter, text(parameter)));
  return *number;
}

double amount_in(const visual_studio::Setting& element, const char* attribute, double otherwise) {
  const std::string text = element.text(attribute);
  const std::optional<double> number = text.empty() ? otherwise : parse_number(text);
  if (!number || *number < 0) {
    element.fail(fmt::format("{} must be a number from 0 up, not \"{}\"",
                             attribute != nullptr ? attribute : element.name(), text));
  }
  return *number;
}

StringMap pairs_in(const visual_studio::Setting& element, std::string_view path) {
  StringMap pairs;
  for (const visual_studio::Setting& pair : element.all(path)) pairs[pair.required("Name")] = pair.verbatim("Value");
  return pairs;
}

}  // namespace muster::load
