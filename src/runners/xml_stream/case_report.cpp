#include "runners/xml_stream/case_report.h"

#include <fmt/core.h>

#include "formats/xml.h"

namespace muster::xml_stream {
namespace {

std::string text_of(const XmlElement& parent, std::string_view name) {
  const std::optional<XmlElement> child = parent.child(name);
  return child ? std::string(trim(child->text())) : "";
}

std::string place_of(const XmlElement& element) {
  const std::string file = element.attribute("filename");
  return file.empty() ? "" : fmt::format("{}:{}: ", file, element.attribute("line"));
}

/// Puts what a test, a section or an assertion has to say into words.
void describe_children(const XmlElement& parent, CaseReport& report) {
  std::string& message = report.result.message;
  for (const XmlElement& element : parent.children()) {
    const std::string_view kind = element.name();
    if (kind == "Section" || kind == "SubCase") {
      const std::size_t before = message.size();
      describe_children(element, report);
      if (message.size() > before) message.insert(before, fmt::format("in \"{}\":\n", element.attribute("name")));
    } else if (kind == "Expression" && element.attribute("success") == "false") {
      const std::string original = text_of(element, "Original");
      const std::string expanded = text_of(element, "Expanded");
      message += fmt::format("{}{}({}) failed\n", place_of(element), element.attribute("type"), original);
      if (!expanded.empty() && expanded != original) message += fmt::format("  with values: {}\n", expanded);
      describe_children(element, report);
    } else if (kind == "Message") {
      message += fmt::format("{}{}\n", place_of(element), text_of(element, "Text"));
      describe_children(element, report);
    } else if (kind == "Info" || kind == "Warning") {
      message += fmt::format("  {}: {}\n", lower(kind), trim(element.text()));
    } else if (kind == "Failure" || kind == "Skip" || kind == "Exception" || kind == "FatalErrorCondition") {
      const bool fatal = kind == "FatalErrorCondition" || element.attribute("crash") == "true";
      report.fatal |= fatal;
      message += fmt::format("{}{}{}\n", place_of(element), kind == "Exception" && !fatal ? "exception: " : "",
                             trim(element.text()));
    }
  }
}

void read_catch2_verdict(const XmlElement& verdict, CaseReport& report) {
  if (verdict.attribute("success") == "true") {
    report.result.outcome = parse_number(verdict.attribute("skips")) > 0 ? Outcome::skipped : Outcome::passed;
  }
  report.result.duration_s = parse_number(verdict.attribute("durationInSeconds"));
  for (const XmlElement& stream : verdict.children()) report.output += std::string(trim(stream.text())) + '\n';
}

void read_doctest_verdict(const XmlElement& verdict, CaseReport& report) {
  const std::string success = verdict.attribute("test_case_success");
  if (success.empty())
    throw InputError("Muster needs doctest 2.4.7 or later, and this program reports as an older one does");
  if (success == "true") report.result.outcome = Outcome::passed;
  report.result.duration_s = parse_number(verdict.attribute("duration"));
}

}  // namespace

CaseReport read_case(std::string_view xml) {
  CaseReport report;
  try {
    const XmlDocument document(xml, "the framework's report of this test");
    const XmlElement test = document.root();
    describe_children(test, report);
    if (const std::optional<XmlElement> verdict = test.child("OverallResult")) {
      read_catch2_verdict(*verdict, report);
    } else if (const std::optional<XmlElement> counts = test.child("OverallResultsAsserts")) {
      read_doctest_verdict(*counts, report);
    } else {
      report.fatal = true;
    }
  } catch (const InputError& error) {
    report.result = {.message = error.what()};
  }
  std::string& message = report.result.message;
  if (message.ends_with('\n')) message.pop_back();
  if (report.result.outcome == Outcome::passed && !message.empty()) report.output += std::exchange(message, {}) + '\n';
  if (report.result.outcome == Outcome::failed && message.empty() && !report.fatal) {
    report.assertions_held = true;
    message = "its assertions held, but it was expected to fail, to assert something or to be quicker";
  }
  return report;
}

}  // namespace muster::xml_stream
