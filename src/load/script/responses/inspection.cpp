#include "load/script/responses/inspection.h"

#include <fmt/core.h>

#include <algorithm>

#include "load/formats/words.h"
#include "load/model/measures.h"

#include "base/error.h"
#include "load/script/responses/search.h"

namespace muster::load {
namespace {

std::string describe(const Probe& probe) {
  std::string word(name_of(probe.source));
  if (probe.source >= ValueSource::body) return word;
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
    if (probe_.source == ValueSource::variable) {
      find_variable();
    } else if (probe_.source < ValueSource::body) {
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
      if (probe_.visual_studio && prepared_.is_compared) throw;
    }
  }

  std::string fact() const {
    switch (probe_.source) {
      case ValueSource::url:
        return std::string(in_.url.substr(0, in_.url.find_first_of("?#")));
      case ValueSource::status:
        return std::to_string(in_.response.status);
      case ValueSource::time_ms:
        return std::to_string(in_.time_s * 1000);
      case ValueSource::page_time_ms:
        return std::to_string(in_.page_time_s * 1000);
      case ValueSource::outcome:
        return in_.failed ? "failed" : "passed";
      case ValueSource::chance:
        return std::to_string(random_fraction() * 100);
      default:
        return in_.response.body;
    }
  }

  void find_by_subject(std::string subject) {
    if (probe_.source == ValueSource::between || probe_.source == ValueSource::regex) {
      const Search search{std::move(subject), probe_.patterns || probe_.source == ValueSource::regex,
                          probe_.ignore_case, probe_.visual_studio};
      if (probe_.in_headers) find_in_text(search, in_.response.headers);
      find_in_text(search, in_.response.body);
    } else if (probe_.source == ValueSource::header) {
      for_each_header(in_.response.headers, [&](std::string_view name, std::string_view value) {
        if (equal_ignoring_case(name, subject)) found_.emplace_back(value);
      });
      if (probe_.visual_studio && found_.size() > 1) found_ = {join(found_, ", ")};
    } else if (probe_.source == ValueSource::json) {
      find_in_json(prepared_.json_path ? *prepared_.json_path : static_cast<const JsonPath&>(JsonPath::parse(subject)));
    } else if (probe_.source == ValueSource::cookie) {
      const std::string page = prepared_.detail.fill(in_.scope);
      const std::optional<Url> url = Url::parse(page);
      if (!page.empty() && !url) throw StepError("the page of a cookie is no http:// or https:// URL");
      if (const auto value = in_.cookies.value_of(subject, url, in_.now)) found_.emplace_back(*value);
    } else if (probe_.visual_studio && probe_.source != ValueSource::selected_option) {
      find_in_markup(in_.markup(), subject);
    } else {
      find_in_html(in_.html(), subject);
    }
  }

  void find_in_json(const JsonPath& path) {
    for (const JsonValue* value : path.select(in_.json())) {
      if (!has_enough()) found_.push_back(value->plain_text());
    }
  }

  /// Whether the tag is one that `where` picks.
  template <class Tag>
  bool is_picked(const Tag& tag) const {
    if (probe_.where_attribute.empty()) return true;
    const std::optional<std::string> value = tag.attribute(lower(probe_.where_attribute));
    return value && (where_value_.empty() || equal_ignoring_case(*value, where_value_));
  }

  void find_in_markup(const Markup& markup, const std::string& subject) {
    const bool is_field = probe_.source == ValueSource::field;
    const std::string name = is_field ? "input" : lower(subject);
    const std::string attribute = lower(prepared_.detail.fill(in_.scope));
    for (const Markup::Tag& tag : markup.tags()) {
      if (tag.closes || tag.name != name || !is_picked(tag)) continue;
      if (is_field) {
        if (equal_ignoring_case(tag.attribute("name").value_or(""), subject))
          found_.push_back(tag.attribute("value").value_or(""));
      } else if (probe_.source != ValueSource::attribute) {
        found_.push_back(probe_.source == ValueSource::inner_text && !has_enough() ? markup.inner_text(tag, probe_)
                                                                                   : "");
      } else if (std::optional<std::string> value = tag.attribute(attribute)) {
        found_.push_back(std::move(*value));
      }
    }
    if (probe_.source == ValueSource::tag_count) found_ = {std::to_string(found_.size())};
  }

  void find_in_text(const Search& search, std::string_view text) {
    const Search ending{prepared_.detail.fill(in_.scope), probe_.patterns, probe_.ignore_case};
    for (std::size_t from = 0; !has_enough();) {
      const std::optional<Match> match = find(search, text, from);
      if (!match) return;
      from = std::max(match->end, match->begin + 1);
      if (probe_.source == ValueSource::regex) {
        found_.emplace_back(probe_.whole_match ? text.substr(match->begin, match->end - match->begin) : match->value);
        continue;
      }
      const std::optional<Match> end = ending.pattern.empty() ? Match{text.size()} : find(ending, text, match->end);
      if (!end) return;
      found_.emplace_back(text.substr(match->end, end->begin - match->end));
      if (!probe_.visual_studio) from = std::max(from, end->begin);
    }
  }

  void find_in_html(const Html& html, const std::string& subject) {
    const bool by_field_name = probe_.source == ValueSource::field || probe_.source == ValueSource::selected_option;

    const std::string attribute = lower(prepared_.detail.fill(in_.scope));
    for (const Html::Tag& tag : html.tags()) {
      if (by_field_name ? tag.attribute("name") != subject : !equal_ignoring_case(tag.name, subject)) continue;
      if (!is_picked(tag)) continue;
      if (std::optional<std::string> value = value_of(html, tag, attribute)) found_.push_back(std::move(*value));
    }
    if (probe_.source == ValueSource::tag_count) found_ = {std::to_string(found_.size())};
  }

  std::optional<std::string> value_of(const Html& html, const Html::Tag& tag, const std::string& attribute) const {
    if (probe_.source == ValueSource::attribute) return tag.attribute(attribute);
    if (probe_.source == ValueSource::field) return html.value_of_field(tag);
    if (probe_.source == ValueSource::tag_count) return "";
    const Html::Tag* holder = probe_.source == ValueSource::selected_option ? html.selected_option(tag) : &tag;
    return holder == nullptr ? std::nullopt : std::optional(html.text_of(*holder));
  }

  Inspection& in_;
  const PreparedProbe& prepared_;
  const Probe& probe_;
  std::string where_value_ = prepared_.where_value.fill(in_.scope);
  Strings found_;
};

/// Without what Visual Studio overlooks in a response's URL.
std::string comparable_url(std::string_view text) {
  const std::optional<Url> url = Url::parse(text);
  return url ? fmt::format("{} {} {} {}", url->secure, lower(url->host), url->port, percent_decode(url->path()))
             : std::string(text);
}

/// The first of each name.
StringMap hidden_fields(Inspection& in, const Probe& probe) {
  StringMap fields = hidden_fields_of_update(in.response.body);
  const auto add = [&](const auto& tags) {
    for (const auto& tag : tags) {
      if (tag.name != "input" || !equal_ignoring_case(tag.attribute("type").value_or(""), "hidden")) continue;
      const std::string value = tag.attribute("value").value_or("");
      const std::string id = probe.visual_studio ? "" : tag.attribute("id").value_or("");
      fields.emplace(tag.attribute("name").value_or(id),
                     probe.visual_studio && probe.html_decode ? decode_entities(value) : value);
    }
  };
  if (probe.visual_studio) {
    add(in.markup().tags());
  } else {
    add(in.html().tags());
  }
  return fields;
}

bool compares(const Check& check, std::string_view found, const std::string& value) {
  switch (check.comparison) {
    case Comparison::exists:
      return true;
    case Comparison::equals:
      if (check.probe.visual_studio && check.probe.source == ValueSource::url)
        return comparable_url(found) == comparable_url(value);
      return check.probe.ignore_case ? equal_ignoring_case(found, value) : found == value;
    case Comparison::contains:
    case Comparison::matches:
      return find({value, check.comparison == Comparison::matches, check.probe.ignore_case,
                   check.probe.visual_studio && check.probe.source == ValueSource::body},
                  found)
          .has_value();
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
      subject(written.source == ValueSource::variable ? names.look_up(written.subject)
                                                      : names.compile(written.subject)),
      detail(names.compile(written.detail)),
      where_value(names.compile(written.where_value)) {
  if (probe.source == ValueSource::regex || (probe.source == ValueSource::between && probe.patterns))
    check_pattern(*subject);
  if (probe.patterns) check_pattern(detail);
  if (probe.source == ValueSource::json && subject->is_constant()) {
    json_path = JsonPath::parse(subject->constant_start());
  } else if (probe.source == ValueSource::json) {
    JsonPath::parse(with_sample_values(probe.subject));
  }
  const bool names_a_tag = probe.source == ValueSource::attribute || probe.source == ValueSource::inner_text ||
                           probe.source == ValueSource::tag_count;
  if (names_a_tag && subject->constant_start().find_first_of(" .#[]<>/*,") != std::string_view::npos) {
    throw InputError(fmt::format("\"{}\" is not the name of a tag", probe.subject),
                     R"(name one tag, and pick among such with where = { id = "x" })");
  }
}

bool PreparedProbe::needs_body() const { return reads_body(probe.source); }

PreparedCheck::PreparedCheck(const Check& written, Names& names)
    : check(written),
      probe(written.probe, names),
      value(names.compile(written.value)),
      complaint(fmt::format("check failed: {} {}{}", describe(written.probe), written.negated ? "not " : "",
                            name_of(written.comparison))) {
  probe.is_compared = check.comparison != Comparison::exists;
  if (probe.is_compared && !probe.subject)
    throw InputError("nothing gives the variable " + check.probe.subject + " a value",
                     "set it, or test it with exists");
  if (check.comparison >= Comparison::number && value.is_constant() && !parse_number(trim(value.constant_start()))) {
    throw InputError(fmt::format("\"{}\" is compared as a number, but is none", check.value));
  }
  if (probe.is_compared) complaint += " \"" + check.value + "\"";
  if (check.comparison == Comparison::matches) check_pattern(value);
}

PreparedExtraction::PreparedExtraction(const Extraction& written, Names& names)
    : extraction(written),
      probe(written.probe, names),
      slot(names.slot_of(written.variable)),
      complaint(fmt::format("nothing to extract into {}: {}", written.variable, describe(written.probe))) {}

const Html& Inspection::html() { return parsed ? *parsed : parsed.emplace(response.body); }

const Markup& Inspection::markup() { return scanned ? *scanned : scanned.emplace(response.body); }

const JsonValue& Inspection::json() {
  if (!document) document = JsonValue::parse(response.body);
  if (!document) throw StepError("the response is not JSON");
  return *document;
}

bool Inspection::passes(const PreparedCheck& check) {
  const std::string value = check.value.fill(scope);
  const auto agrees = [&](std::string_view found) { return compares(check.check, found, value); };
  const bool met = check.check.probe.source == ValueSource::body
                       ? agrees(response.body)
                       : std::ranges::any_of(Finder(*this, check.probe).chosen(), agrees);
  return met != check.check.negated;
}

bool Inspection::extract(const PreparedExtraction& extraction, const Names& names) {
  if (extraction.extraction.probe.source != ValueSource::hidden_fields) {
    std::optional<std::string>& variable = scope.variables[extraction.slot];
    Strings found = Finder(*this, extraction.probe).chosen();
    if (!found.empty()) variable = std::move(found.front());
    if (found.empty()) forget(extraction, scope);
    return !found.empty();
  }
  const Probe& probe = extraction.extraction.probe;
  const StringMap fields = hidden_fields(*this, probe);
  for (const auto& [name, value] : fields) {
    if (const auto slot = names.find_slot(hidden_prefix(extraction.extraction.variable) + name, probe.visual_studio))
      scope.variables[*slot] = value;
  }
  return !fields.empty();
}

void Inspection::judge(const std::vector<PreparedCheck>& checks, const std::vector<PreparedExtraction>& extractions,
                       const Names& names, std::string& error) {
  auto next = extractions.begin();
  try {
    for (const PreparedCheck& check : checks) {
      if (error.empty() && !passes(check)) error = check.complaint;
    }
    for (; next != extractions.end(); ++next) {
      if (!extract(*next, names) && next->extraction.required && error.empty()) error = next->complaint;
    }
  } catch (const StepError& failure) {
    if (error.empty()) error = failure.what();
    for (; next != extractions.end(); ++next) forget(*next, scope);
  }
}

void forget(const PreparedExtraction& extraction, Scope& scope) {
  if (extraction.extraction.required && !extraction.extraction.probe.visual_studio)
    scope.variables[extraction.slot].reset();
}

}  // namespace muster::load
