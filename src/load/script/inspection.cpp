#include "load/script/inspection.h"

#include <fmt/core.h>

#include <algorithm>

#include "load/formats/words.h"
#include "load/model/measures.h"
#include "load/script/json_path.h"
#include "load/script/search.h"

namespace muster::load {
namespace {

std::string describe(const Probe& probe) {
  std::string word(name_of(probe.source));
  if (probe.source >= Source::body) return word;
  return fmt::format("{} \"{}\"{}", word, probe.subject, probe.detail.empty() ? "" : " \"" + probe.detail + "\"");
}

void check_pattern(const Template& pattern) {
  if (pattern.is_constant()) find({.pattern = std::string(pattern.constant_start()), .is_regex = true}, {});
}

/// With 0, which is both a name and an index, for each {{name}}.
std::string with_sample_values(std::string path) {
  for (std::size_t open = 0; (open = path.find("{{", open)) != std::string::npos;) {
    const std::size_t close = path.find("}}", open);
    if (close == std::string::npos) break;
    path.replace(open, close + 2 - open, "0");
  }
  return path;
}

/// Finds the values that one probe names.
class Finder {
 public:
  Finder(Inspection& inspection, const PreparedProbe& prepared)
      : in_(inspection), prepared_(prepared), probe_(prepared.probe) {}

  Strings chosen() {
    if (probe_.source == Source::variable) {
      find_variable();
    } else if (probe_.source < Source::body) {
      find_by_subject(prepared_.subject->fill(in_.scope));
    } else {
      found_.push_back(fact());
    }
    if (probe_.index != any_match && !found_.empty()) {
      const std::size_t index =
          probe_.index == random_match ? randomness()() % found_.size() : static_cast<std::size_t>(probe_.index);
      if (index >= found_.size()) return {};
      std::swap(found_.front(), found_[index]);
      found_.resize(1);
    }
    if (probe_.html_decode) std::ranges::transform(found_, found_.begin(), decode_entities);
    return std::move(found_);
  }

 private:
  bool has_enough() const { return probe_.index >= 0 && found_.size() > static_cast<std::size_t>(probe_.index); }

  void find_variable() {
    try {
      if (prepared_.subject) found_.push_back(prepared_.subject->fill(in_.scope));
    } catch (const StepError&) {
      found_.clear();
    }
  }

  std::string fact() const {
    switch (probe_.source) {
      case Source::url:
        return std::string(in_.url.substr(0, in_.url.find_first_of("?#")));
      case Source::status:
        return std::to_string(in_.response.status);
      case Source::time_ms:
        return std::to_string(in_.time_s * 1000);
      case Source::page_time_ms:
        return std::to_string(in_.page_time_s * 1000);
      case Source::outcome:
        return in_.failed ? "failed" : "passed";
      case Source::chance:
        return std::to_string(random_fraction() * 100);
      default:
        return in_.response.body;
    }
  }

  void find_by_subject(std::string subject) {
    if (probe_.source == Source::between || probe_.source == Source::regex) {
      const Search search{std::move(subject), probe_.patterns || probe_.source == Source::regex, probe_.ignore_case};
      if (probe_.in_headers) find_in_text(search, in_.response.headers);
      find_in_text(search, in_.response.body);
    } else if (probe_.source == Source::header) {
      for_each_header(in_.response.headers, [&](std::string_view name, std::string_view value) {
        if (equal_ignoring_case(name, subject)) found_.emplace_back(value);
      });
    } else if (probe_.source == Source::json) {
      found_ = values_in_json(in_.response.body, subject);
    } else if (probe_.source == Source::cookie) {
      if (const auto value = in_.cookies.value_of(subject, in_.now)) found_.emplace_back(*value);
    } else {
      find_in_html(in_.html(), subject);
    }
  }

  void find_in_text(const Search& search, std::string_view text) {
    const Search ending{prepared_.detail.fill(in_.scope), probe_.patterns, probe_.ignore_case};
    for (std::size_t from = 0; !has_enough();) {
      const std::optional<Match> match = find(search, text, from);
      if (!match) return;
      from = std::max(match->end, match->begin + 1);
      if (probe_.source == Source::regex) {
        found_.emplace_back(probe_.whole_match ? text.substr(match->begin, match->end - match->begin) : match->value);
        continue;
      }
      const std::optional<Match> end = ending.pattern.empty() ? Match{text.size()} : find(ending, text, match->end);
      if (!end) return;
      found_.emplace_back(text.substr(match->end, end->begin - match->end));
      from = std::max(from, end->begin);
    }
  }

  void find_in_html(const Html& html, const std::string& subject) {
    const bool by_field_name = probe_.source == Source::field || probe_.source == Source::selected_option;
    const std::string where = lower(probe_.where_attribute);
    const std::string wanted = prepared_.where_value.fill(in_.scope);
    const std::string attribute = lower(prepared_.detail.fill(in_.scope));
    for (const Html::Tag& tag : html.tags()) {
      if (by_field_name ? tag.attribute("name") != subject : !equal_ignoring_case(tag.name, subject)) continue;
      const std::optional<std::string> other = tag.attribute(where);
      if (!where.empty() && (!other || (!wanted.empty() && !equal_ignoring_case(*other, wanted)))) continue;
      if (std::optional<std::string> value = value_of(html, tag, attribute)) found_.push_back(std::move(*value));
    }
    if (probe_.source == Source::tag_count) found_ = {std::to_string(found_.size())};
  }

  std::optional<std::string> value_of(const Html& html, const Html::Tag& tag, const std::string& attribute) const {
    if (probe_.source == Source::attribute) return tag.attribute(attribute);
    if (probe_.source == Source::field) return html.value_of_field(tag);
    if (probe_.source == Source::tag_count) return "";
    const Html::Tag* holder = probe_.source == Source::selected_option ? html.selected_option(tag) : &tag;
    return holder == nullptr ? std::nullopt : std::optional(html.text_of(*holder));
  }

  Inspection& in_;
  const PreparedProbe& prepared_;
  const Probe& probe_;
  Strings found_;
};

bool compares(const Check& check, std::string_view found, const std::string& value) {
  switch (check.comparison) {
    case Comparison::exists:
      return true;
    case Comparison::equals:
      return check.probe.ignore_case ? equal_ignoring_case(found, value) : found == value;
    case Comparison::contains:
    case Comparison::matches:
      return find({value, check.comparison == Comparison::matches, check.probe.ignore_case}, found).has_value();
    default:
      const std::optional<double> left = parse_number(trim(found));
      const std::optional<double> right = parse_number(trim(value));
      if (!left || !right) throw StepError(describe(check.probe) + " is compared as a number, but is none");
      return holds(*left, check.comparison, *right);
  }
}

}  // namespace

PreparedProbe::PreparedProbe(const Probe& written, Names& names)
    : probe(written),
      subject(written.source == Source::variable ? names.look_up(written.subject) : names.compile(written.subject)),
      detail(names.compile(written.detail)),
      where_value(names.compile(written.where_value)) {
  if (probe.source == Source::regex || (probe.source == Source::between && probe.patterns)) check_pattern(*subject);
  if (probe.patterns) check_pattern(detail);
  if (probe.source == Source::json) check_json_path(with_sample_values(probe.subject));
}

bool PreparedProbe::needs_body() const { return reads_body(probe.source); }

PreparedCheck::PreparedCheck(const Check& written, Names& names)
    : check(written),
      probe(written.probe, names),
      value(names.compile(written.value)),
      complaint(fmt::format("check failed: {} {}{}", describe(written.probe), written.negated ? "not " : "",
                            name_of(written.comparison))) {
  if (check.comparison != Comparison::exists) complaint += " \"" + check.value + "\"";
  if (check.comparison == Comparison::matches) check_pattern(value);
}

PreparedExtraction::PreparedExtraction(const Extraction& written, Names& names)
    : extraction(written),
      probe(written.probe, names),
      slot(names.slot_of(written.variable)),
      complaint(fmt::format("nothing to extract into {}: {}", written.variable, describe(written.probe))) {}

const Html& Inspection::html() { return parsed ? *parsed : parsed.emplace(response.body); }

bool Inspection::passes(const PreparedCheck& check) {
  const std::string value = check.value.fill(scope);
  const auto agrees = [&](std::string_view found) { return compares(check.check, found, value); };
  const bool met = check.check.probe.source == Source::body
                       ? agrees(response.body)
                       : std::ranges::any_of(Finder(*this, check.probe).chosen(), agrees);
  return met != check.check.negated;
}

bool Inspection::extract(const PreparedExtraction& extraction, const Names& names) {
  if (extraction.extraction.probe.source != Source::hidden_fields) {
    // A value left from an earlier response would hide the miss.
    std::optional<std::string>& variable = scope.variables[extraction.slot];
    Strings found = Finder(*this, extraction.probe).chosen();
    if (!found.empty()) variable = std::move(found.front());
    if (found.empty() && extraction.extraction.required) variable.reset();
    return !found.empty();
  }
  bool any = false;
  const std::string prefix = hidden_prefix(extraction.extraction.variable);
  for (const Html::Tag& tag : html().tags()) {
    if (tag.name != "input" || !equal_ignoring_case(tag.attribute("type").value_or(""), "hidden")) continue;
    any = true;
    const auto slot = names.slots().find(prefix + tag.attribute("name").value_or(tag.attribute("id").value_or("")));
    if (slot != names.slots().end()) scope.variables[slot->second] = tag.attribute("value").value_or("");
  }
  return any;
}

}  // namespace muster::load
