#include "load/script/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "load/script/responses/search.h"
#include "load/script/secrets.h"

namespace muster::load {
namespace {

using Kind = Template::Kind;

bool find_built_in(const std::string& name, bool ignore_case, Template::Part& part) {
  static const std::map<std::string, Kind> plain{{"$user", Kind::user},
                                                 {"$WebTestUserId", Kind::user},
                                                 {"$iteration", Kind::iteration},
                                                 {"$WebTestIteration", Kind::iteration},
                                                 {"$IsNewUser", Kind::is_new},
                                                 {"$guid", Kind::guid},
                                                 {"$now", Kind::now}};
  for (const auto& [known, kind] : plain) {
    if (ignore_case ? !equal_ignoring_case(name, known) : name != known) continue;
    part.kind = kind;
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

/// For "$hex(7b7b)".
std::optional<std::string> bytes_in(std::string_view name) {
  constexpr std::string_view opening = "$hex(";
  if (!name.starts_with(opening) || !name.ends_with(')')) return std::nullopt;
  std::string bytes;
  for (std::size_t at = opening.size(); at + 1 < name.size(); at += 2) {
    unsigned byte = 0;
    if (std::from_chars(&name[at], &name[at] + 2, byte, 16).ptr != &name[at] + 2)
      throw InputError("$hex takes pairs of hexadecimal digits", "write {{$hex(7b7b)}}");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

/// Whether the column's name stands in one of the first rows, and so below a title.
bool has_title(const DataTable& table, const std::string& column) {
  constexpr std::size_t most_title_rows = 5;
  for (std::size_t row = 0; row < std::min(table.rows.size(), most_title_rows); ++row) {
    if (contains(lower(join(table.rows[row], ",")), lower(column))) return true;
  }
  return false;
}

/// JSON would take a number that a spreadsheet has saved as 1,5 or 1,234 for two.
void refuse_commas_in_numbers(const std::string& name, const Template::Part& column) {
  for (const Strings& row : column.table->rows) {
    const std::string& value = row[column.column];
    if (!contains(value, ",") || !find({R"(^-?\d[\d.\s]*,\d+(,\d{3})*(\.\d+)?$)", true}, value)) continue;
    throw InputError(fmt::format("{{{{{}}}}} stands for a JSON number, but a row has {}", name, value),
                     "save numbers as in 1234.5, or write {{" + name + " | raw}} if it is a list");
  }
}

}  // namespace

Names::Names(const Scenario& scenario, Resources& resources) : resources_(resources) {
  // Web tests come last, so that they take the spellings of tests in which case matters.
  for (const bool web_tests : {false, true}) {
    for_each_test(scenario, [&](const Test& test) {
      test_ = &test;
      if (test.visual_studio == web_tests) note_writes(test.steps);
    });
  }
}

void Names::note_writes(const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    if (step.kind == StepKind::set || step.kind == StepKind::loop) written_.insert(spelling(step.name));
    if (step.request) note_writes(*step.request);
    note_writes(step.steps);
    note_writes(step.otherwise);
  }
}

void Names::note_writes(const Request& request) {
  for (const Extraction& extraction : request.extractions) {
    if (extraction.probe.source == ValueSource::hidden_fields) {
      hidden_prefixes_.insert(hidden_prefix(extraction.variable));
    } else {
      written_.insert(spelling(extraction.variable));
      extracted_.insert(spelling(extraction.variable));
    }
  }
  for (const Request& dependent : request.dependents) note_writes(dependent);
}

void Names::enter(const Test& test) {
  test_ = &test;
  table_uses_.clear();
  secret_names_.clear();
}

const std::string& Names::spelling(const std::string& name) {
  const std::string& first = spellings_.try_emplace(lower(name), name).first->second;
  return test_->visual_studio ? first : name;
}

const std::string* Names::parameter(const std::string& name) const {
  for (const auto& [known, value] : test_->parameters) {
    if (test_->visual_studio ? equal_ignoring_case(known, name) : known == name) return &value;
  }
  return nullptr;
}

bool Names::is_written(const std::string& name) {
  return written_.contains(spelling(name)) || std::ranges::any_of(hidden_prefixes_, [&](const std::string& prefix) {
           return lower(name).starts_with(lower(prefix));
         });
}

std::uint32_t Names::slot_of(const std::string& variable) {
  return slots_.try_emplace(spelling(variable), slots_.size()).first->second;
}

std::optional<std::uint32_t> Names::find_slot(const std::string& variable, bool ignore_case) const {
  const auto first = ignore_case ? spellings_.find(lower(variable)) : spellings_.end();
  const auto found = slots_.find(first != spellings_.end() ? first->second : variable);
  return found != slots_.end() ? std::optional(found->second) : std::nullopt;
}

bool Names::find_column(const std::string& name, Template::Part& part) {
  for (const Table& table : test_->tables) {
    if (!(test_->visual_studio ? lower(name).starts_with(lower(table.name) + ".") : name.starts_with(table.name + ".")))
      continue;
    Rows& rows = resources_.rows(table);
    const Strings& columns = rows.table().columns;
    const std::string column = name.substr(table.name.size() + 1);
    auto found = std::ranges::find(columns, column);
    if (found == columns.end()) found = std::ranges::find(columns, lower(column), lower);
    if (found == columns.end()) {
      throw InputError(
          fmt::format("{} has no column \"{}\"", table.file, column),
          has_title(rows.table(), column) ? "remove the title above its header" : suggestion(column, columns));
    }
    if (std::ranges::count(columns, *found) > 1)
      throw InputError(fmt::format("{} has more than one column \"{}\"", table.file, *found), "rename the others");
    part.kind = Kind::column;
    part.table = &rows.table();
    part.column = found - columns.begin();
    part.slot = std::ranges::find(tables_, &rows) - tables_.begin();
    if (part.slot == tables_.size()) tables_.push_back(&rows);
    table_uses_.push_back(part.slot);
    return true;
  }
  return false;
}

bool Names::append_name(Template& to, const std::string& name, const Encoding& encoding) {
  const bool is_environment = name.starts_with("env.");
  if ((noting_secrets_ || is_environment || is_secret_name(name)) && secret_names_.insert(name).second) {
    if (std::optional<Template> value = look_up(name)) secrets_.push_back(std::move(*value));
  }
  to.may_be_secret |= is_environment || is_secret_name(name);
  Template::Part part{.escape = encoding.escape, .charset = encoding.charset};
  if (is_written(name) || (is_environment && !resources_.knows_environment())) {
    part.kind = Kind::variable;
    part.text = name;
    part.slot = slot_of(name);
    to.has_extracted_value |= extracted_.contains(spelling(name));
  } else if (const std::string* value = parameter(name)) {
    if (!expanding_.insert(name).second) throw InputError(fmt::format("the parameter {} refers to itself", name));
    append(to, *value, encoding);
    expanding_.erase(name);
    return true;
  } else if (std::optional<std::string> bytes = bytes_in(name)) {
    part.text = std::move(*bytes);
    part.charset.clear();
  } else if (std::optional<std::string> constant = resources_.constant(name)) {
    part.text = std::move(*constant);
  } else if (!find_built_in(name, test_->visual_studio, part) && !find_column(name, part)) {
    return false;
  }
  if (part.kind == Kind::column && encoding.syntax.expects_json_value()) refuse_commas_in_numbers(name, part);
  to.add(std::move(part));
  return true;
}

/// A name, with any filters after it.
void Names::append_expression(Template& to, const std::string& expression, const Encoding& encoding) {
  Escape escape = encoding.escape != Escape::none ? encoding.escape : encoding.syntax.escape_for_value();
  const Strings words = split(expression, '|');
  const std::string name(trim(words.front()));
  Template::Part part{.kind = Kind::filtered, .charset = encoding.charset};
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const std::string_view filter = trim(*word);
    if (filter != "raw") part.filters.push_back(filter_named(filter));
    if ((filter == "raw" || filter == "url" || filter == "json") && escape != Escape::header) escape = Escape::none;
  }
  if (part.filters.empty()) {
    // Where nothing is escaped, a parameter is more of the template, as when it holds a whole JSON body.
    const bool is_more_text = escape == Escape::none && words.size() == 1;
    if (!append_name(to, name, {escape, encoding.charset, is_more_text ? encoding.syntax : Syntax()})) refuse(name);
    return;
  }
  std::optional<Template> value = look_up(name);
  if (!value) refuse(name);
  part.escape = escape;
  part.unfiltered = std::make_shared<const Template>(std::move(*value));
  if (part.unfiltered->is_constant() && part.unfiltered->may_be_secret) secrets_.emplace_back().add(part);
  to.add(std::move(part));
}

void Names::note_secret(std::string_view text) {
  noting_secrets_ = true;
  Template whole = compile(text);
  noting_secrets_ = false;
  if (whole.is_constant()) secrets_.push_back(std::move(whole));
}

void Names::refuse(const std::string& name) const {
  Strings known(written_.begin(), written_.end());
  for (const auto& [parameter, value] : test_->parameters) known.push_back(parameter);
  known.insert(known.end(), {"$user", "$iteration", "$guid", "$now", "$agent"});
  const std::string guess = suggestion(name, known);
  throw InputError(
      "nothing gives {{" + name + "}} a value",
      guess.ends_with('?') ? guess : fmt::format("extract it from a response, or pass --param {}=VALUE", name));
}

void Names::append(Template& to, std::string_view text, Encoding encoding) {
  const auto add_text = [&](std::size_t size) {
    to.add({.text = std::string(text.substr(0, size)), .escape = encoding.escape, .charset = encoding.charset});
    encoding.syntax.read(text.substr(0, size));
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
    append_expression(to, std::string(text.substr(2, close - 2)), encoding);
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
