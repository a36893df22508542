// Visual Studio's built-in rules and plug-ins, in the model's terms.

#include <fmt/core.h>

#include <algorithm>

#include "load/formats/reading.h"

namespace muster::load {
namespace {

Probe probe_of(const NetRule& rule, ValueSource source, const std::string& subject, const std::string& detail = {}) {
  const auto index = static_cast<std::int32_t>(std::clamp(rule.number("Index"), -1.0, 1e9));
  return {.source = source,
          .subject = rule.text(subject),
          .detail = rule.text(detail),
          .index = rule.flag("ExtractRandomMatch") ? random_match : index,
          .ignore_case = rule.flag("IgnoreCase"),
          .visual_studio = true};
}

Probe attribute_probe(const NetRule& rule) {
  Probe probe = probe_of(rule, ValueSource::attribute, "TagName", "AttributeName");
  probe.where_attribute = rule.text("MatchAttributeName");
  probe.where_value = rule.text("MatchAttributeValue");
  return probe;
}

Probe inner_text_probe(const NetRule& rule) {
  Probe probe = probe_of(rule, ValueSource::inner_text, "TagName");
  probe.where_attribute = rule.text("AttributeName");
  probe.where_value = rule.text("AttributeValue");
  probe.keep_tags = !rule.flag("RemoveInnerTags", true);
  probe.keep_spaces = !rule.flag("CollapseWhiteSpace", true);
  probe.unclosed = !rule.flag("HasClosingTags", true);
  return probe;
}

std::optional<Probe> extraction_probe(const NetRule& rule) {
  const std::string name = rule.name();
  const auto decoded = [&](Probe probe) {
    probe.html_decode = rule.flag("HtmlDecode", true);
    return probe;
  };
  if (name == "ExtractAttributeValue") return decoded(attribute_probe(rule));
  if (name == "ExtractFormField") return decoded(probe_of(rule, ValueSource::field, "Name"));
  if (name == "ExtractHiddenFields") return decoded(probe_of(rule, ValueSource::hidden_fields, {}));
  if (name == "ExtractHttpHeader") return probe_of(rule, ValueSource::header, "Header");
  if (name == "ExtractHtmlTagInnerText" || name == "HtmlTagInnerTextExtractionRule") return inner_text_probe(rule);
  if (name == "ExtractHtmlSelectTag" || name == "HtmlSelectTagExtractionRule") {
    return probe_of(rule, ValueSource::selected_option, "SelectTagName");
  }
  if (name != "ExtractText" && name != "ExtractRegularExpression") return std::nullopt;
  Probe probe = name == "ExtractText" ? probe_of(rule, ValueSource::between, "StartsWith", "EndsWith")
                                      : probe_of(rule, ValueSource::regex, "RegularExpression");
  probe.patterns = probe.source == ValueSource::between && rule.flag("UseRegularExpression");
  probe.html_decode = rule.flag("HtmlDecode", true);
  probe.in_headers = rule.flag("SearchInHeaders");
  probe.whole_match = probe.source == ValueSource::regex && !rule.flag("UseGroups");
  return probe;
}

Check compared(const NetRule& rule, Probe probe, std::string value, Comparison equality) {
  static const std::map<std::string, Comparison> orders{
      {"<", Comparison::below}, {"<=", Comparison::at_most}, {">", Comparison::above}, {">=", Comparison::at_least}};
  const std::string sign = rule.text("ComparisonOperator");
  if (orders.contains(sign)) return {std::move(probe), orders.at(sign), std::move(value)};
  const bool negated = sign == "!=" || sign == "Inequality" || sign == "Not Equals";
  if (!negated && sign != "==" && sign != "Equality" && sign != "Equals")
    rule.element.fail("there is no ComparisonOperator \"" + sign + "\"");
  return {std::move(probe), equality, std::move(value), negated};
}

std::string status_named(const NetRule& rule) {
  static const std::map<std::string, int> codes{{"ok", 200},
                                                {"created", 201},
                                                {"accepted", 202},
                                                {"nocontent", 204},
                                                {"partialcontent", 206},
                                                {"moved", 301},
                                                {"movedpermanently", 301},
                                                {"found", 302},
                                                {"redirect", 302},
                                                {"seeother", 303},
                                                {"notmodified", 304},
                                                {"temporaryredirect", 307},
                                                {"badrequest", 400},
                                                {"unauthorized", 401},
                                                {"forbidden", 403},
                                                {"notfound", 404},
                                                {"methodnotallowed", 405},
                                                {"requesttimeout", 408},
                                                {"conflict", 409},
                                                {"gone", 410},
                                                {"internalservererror", 500},
                                                {"notimplemented", 501},
                                                {"badgateway", 502},
                                                {"serviceunavailable", 503},
                                                {"gatewaytimeout", 504}};
  // The editor saves it as "200 - OK".
  std::string name = split(trim(rule.text("ResponseCode")), ' ').front();
  if (parse_number(name)) return name;
  if (!codes.contains(lower(name)))
    rule.element.fail("the ResponseCode \"" + name + "\" is unknown", "write its number");
  return std::to_string(codes.at(lower(name)));
}

std::optional<Check> fixed_check(const NetRule& rule) {
  const std::string name = rule.name();
  if (name == "ValidationRuleFindText") {
    return Check{{.ignore_case = rule.flag("IgnoreCase"), .visual_studio = true},
                 rule.flag("UseRegularExpression") ? Comparison::matches : Comparison::contains,
                 rule.text("FindText"),
                 !rule.flag("PassIfTextFound", true)};
  }
  if (name == "ValidationRuleRequestTime") {
    return Check{{ValueSource::time_ms}, Comparison::at_most, rule.text("MaxRequestTime")};
  }
  if (name == "ValidationRuleRequiredAttributeValue") {
    return Check{attribute_probe(rule), Comparison::equals, rule.text("ExpectedValue")};
  }
  if (name == "ValidationRuleRequiredTag") {
    return Check{probe_of(rule, ValueSource::tag_count, "RequiredTagName"), Comparison::at_least,
                 fmt::format("{}", std::max(rule.number("MinOccurrences"), 1.0))};
  }
  if (name == "ValidateFormField") {
    return Check{probe_of(rule, ValueSource::field, "Name"), Comparison::equals, rule.text("ExpectedValue")};
  }
  if (name == "ValidateHtmlSelectTag") {
    return Check{probe_of(rule, ValueSource::selected_option, "SelectTagName"), Comparison::equals,
                 rule.text("ExpectedSelectedOption")};
  }
  if (name != "ValidateHtmlTagInnerText") return std::nullopt;
  return Check{inner_text_probe(rule), Comparison::equals, std::string(trim(rule.text("ExpectedInnerText")))};
}

}  // namespace

std::optional<Extraction> extraction_from(const NetRule& rule) {
  std::optional<Probe> probe = extraction_probe(rule);
  if (!probe) return std::nullopt;
  return Extraction{rule.element.required("VariableName"), std::move(*probe), rule.flag("Required", true)};
}

std::optional<std::vector<Check>> checks_from(const NetRule& rule, const visual_studio::Setting& request) {
  std::vector<Check> checks;
  if (rule.name() == "ValidateResponseUrl") {
    const std::string url = split(request.text("ExpectedResponseUrl"), '?').front();
    if (!url.empty()) checks.push_back({{.source = ValueSource::url, .visual_studio = true}, Comparison::equals, url});
  } else if (rule.name() == "ValidationRuleResponseTimeGoal") {
    const double goal_ms = amount_in(request, "ResponseTimeGoal") * (1000 + 10 * rule.number("Tolerance"));
    if (goal_ms > 0)
      checks.push_back({{ValueSource::page_time_ms}, Comparison::at_most, fmt::format("{:.9g}", goal_ms)});
  } else if (std::optional<Check> check = fixed_check(rule)) {
    checks.push_back(std::move(*check));
  } else {
    return std::nullopt;
  }
  return checks;
}

std::optional<Check> condition_from(const NetRule& rule) {
  const std::string name = rule.name();
  const Probe variable = probe_of(rule, ValueSource::variable, "ContextParameterName");
  const Probe cookie = probe_of(rule, ValueSource::cookie, "CookieName", "Webpage");
  if (name.starts_with("Cookie") && !(rule.text("Domain") + rule.text("Path")).empty())
    rule.element.fail("Muster finds a cookie by its Webpage, and not by a Domain or Path", "leave those empty");
  const Comparison of_text = rule.flag("UseRegularExpression") ? Comparison::matches : Comparison::equals;
  if (name == "ForLoopRule") return compared(rule, variable, rule.text("TerminatingValue"), Comparison::number);
  if (name == "CountingLoopRule") return Check{variable, Comparison::at_most, rule.text("IterationsCount")};
  if (name == "NumericalComparisonRule") return compared(rule, variable, rule.text("Value"), Comparison::number);
  if (name == "StringComparisonRule") return compared(rule, variable, rule.text("Value"), of_text);
  if (name == "CookieComparisonRule")
    return compared(rule, cookie, rule.text(rule.text("CookieValue").empty() ? "Value" : "CookieValue"), of_text);
  if (name == "LastResponseCodeRule")
    return compared(rule, {ValueSource::status}, status_named(rule), Comparison::number);
  if (name == "ProbabilityRule") return Check{{ValueSource::chance}, Comparison::below, rule.text("Percentage")};
  if (name == "LastRequestOutcomeRule") {
    return Check{
        {ValueSource::outcome}, Comparison::equals, lower(rule.text("RequestOutcome")) == "fail" ? "failed" : "passed"};
  }
  if (name != "ContextParameterExistenceRule" && name != "CookieExistenceRule") return std::nullopt;
  return Check{.probe = name == "CookieExistenceRule" ? cookie : variable,
               .negated = !rule.flag("CheckForExistence", true)};
}

std::optional<Step> step_from_plugin(const NetRule& rule) {
  Step step{.kind = StepKind::set, .place = rule.element.place(), .name = rule.text("ContextParameterName")};
  if (rule.name() == "GuidGeneratorWebTestPlugin") {
    step.value = "{{$guid(" + (rule.text("OutputFormat").empty() ? "D" : rule.text("OutputFormat")) + ")}}";
  } else if (rule.name() == "RandomIntGeneratorWebTestPlugin") {
    // .NET leaves the upper bound out.
    const double least = rule.number("MinValue");
    step.value = fmt::format("{{{{$random({}, {})}}}}", least, std::max(least, rule.number("MaxValue") - 1));
  } else {
    return std::nullopt;
  }
  return step;
}

}  // namespace muster::load
