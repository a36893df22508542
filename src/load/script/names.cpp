#include "load/script/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace muster::load {
namespace {

using Kind = Template::Kind;

bool find_built_in(const std::string& name, Template::Part& part) {
  static const std::map<std::string, Kind> plain{{"$user", Kind::user},
                                                 {"$WebTestUserId", Kind::user},
                                                 {"$iteration", Kind::iteration},
                                                 {"$WebTestIteration", Kind::iteration},
                                                 {"$IsNewUser", Kind::is_new},
                                                 {"$guid", Kind::guid},
                                                 {"$now", Kind::now}};
  if (const auto found = plain.find(name); found != plain.end()) {
    part.kind = found->second;
    return true;
  }
  if (!name.starts_with('$') || !name.ends_with(')')) return false;
  const std::size_t open = name.find('(');
  const Strings arguments = split(name.substr(open + 1, name.size() - open - 2), ',');
  if (name.starts_with("$guid(")) {
    part.kind = Kind::guid;
    part.text = upper(arguments.front());
    return part.text.size() == 1 && contains("DNBP", part.text);
  }
  if (!name.starts_with("$random(")) return false;
  const std::optional<double> least = parse_number(trim(arguments.front()));
  const std::optional<double> most = parse_number(trim(arguments.back()));
  constexpr double largest = 9e15;
  if (arguments.size() != 2 || !least || !most || *least > *most || *least < -largest || *most > largest) {
    throw InputError(fmt::format("{} has no range", name), "write {{$random(1, 100)}}");
  }
  part.kind = Kind::random;
  part.least = static_cast<std::int64_t>(*least);
  part.most = static_cast<std::int64_t>(*most);
  return true;
}

}  // namespace

Names::Names(const Scenario& scenario, Resources& resources) : scenario_(scenario), resources_(resources) {
  for_each_test(scenario, [&](const Test& test) { note_writes(test.steps); });
}

void Names::note_writes(const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    if (step.kind == StepKind::set || step.kind == StepKind::loop) written_.insert(step.name);
    if (step.request) note_writes(*step.request);
    note_writes(step.steps);
    note_writes(step.otherwise);
  }
}

void Names::note_writes(const Request& request) {
  for (const Extraction& extraction : request.extractions) {
    if (extraction.probe.source == Source::hidden_fields) {
      hidden_prefixes_.insert(hidden_prefix(extraction.variable));
    } else {
      written_.insert(extraction.variable);
    }
  }
  for (const Request& dependent : request.dependents) note_writes(dependent);
}

void Names::enter(const Test& test) {
  test_ = &test;
  tables_of_test_.clear();
}

bool Names::is_written(const std::string& name) const {
  return written_.contains(name) ||
         std::ranges::any_of(hidden_prefixes_, [&](const std::string& prefix) { return name.starts_with(prefix); });
}

std::uint32_t Names::slot_of(const std::string& variable) {
  return slots_.try_emplace(variable, slots_.size()).first->second;
}

bool Names::find_column(const std::string& name, Template::Part& part) {
  for (const Table& table : test_->tables) {
    if (!name.starts_with(table.name + ".")) continue;
    Rows& rows = resources_.rows(table, scenario_);
    const Strings& columns = rows.table().columns;
    const std::string column = name.substr(table.name.size() + 1);
    auto found = std::ranges::find(columns, column);
    if (found == columns.end()) found = std::ranges::find(columns, lower(column), lower);
    if (found == columns.end()) {
      throw InputError(fmt::format("{} has no column \"{}\"", table.file, column), suggestion(column, columns));
    }
    part.kind = Kind::column;
    part.table = &rows.table();
    part.column = found - columns.begin();
    part.slot = std::ranges::find(tables_, &rows) - tables_.begin();
    if (part.slot == tables_.size()) tables_.push_back(&rows);
    tables_of_test_.insert(part.slot);
    return true;
  }
  return false;
}

bool Names::append_name(Template& to, const std::string& name, Template::Part part) {
  const auto parameter = test_->parameters.find(name);
  if (is_written(name) || (name.starts_with("env.") && !resources_.knows_environment())) {
    part.kind = Kind::variable;
    part.text = name;
    part.slot = slot_of(name);
  } else if (parameter != test_->parameters.end()) {
    if (!expanding_.insert(name).second) throw InputError(fmt::format("the parameter {} refers to itself", name));
    append(to, parameter->second, part.escape, part.charset);
    expanding_.erase(name);
    return true;
  } else if (std::optional<std::string> constant = resources_.constant(name)) {
    part.text = std::move(*constant);
  } else if (!find_built_in(name, part) && !find_column(name, part)) {
    return false;
  }
  to.add(std::move(part));
  return true;
}

void Names::refuse(const std::string& name) const {
  Strings known(written_.begin(), written_.end());
  for (const auto& [parameter, value] : test_->parameters) known.push_back(parameter);
  known.insert(known.end(), {"$user", "$iteration", "$guid", "$now", "$agent"});
  const std::string near = suggestion(name, known);
  throw InputError(
      "nothing gives {{" + name + "}} a value",
      near.ends_with('?') ? near : fmt::format("extract it from a response, or pass --param {}=VALUE", name));
}

void Names::append(Template& to, std::string_view text, Template::Escape escape, const std::string& charset) {
  const auto add_text = [&](std::size_t size) {
    to.add({.text = std::string(text.substr(0, size)), .escape = escape, .charset = charset});
    text.remove_prefix(size);
  };
  for (std::size_t open = text.find("{{"); open != std::string_view::npos; open = text.find("{{")) {
    add_text(open);
    // Braces that enclose no name, as in JSON, are only text.
    const std::size_t close = text.find_first_of("{}\"\n", 2);
    if (close == std::string_view::npos || close == 2 || !text.substr(close).starts_with("}}")) {
      add_text(1);
      continue;
    }
    const std::string name(trim(text.substr(2, close - 2)));
    if (!append_name(to, name, {.escape = escape, .charset = charset})) refuse(name);
    text.remove_prefix(close + 2);
  }
  add_text(text.size());
}

Template Names::compile(std::string_view text) {
  Template compiled;
  append(compiled, text);
  return compiled;
}

std::optional<Template> Names::look_up(const std::string& name) {
  Template value;
  return append_name(value, name, {}) ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace muster::load
