#include <fmt/core.h>

#include <algorithm>

#include "formats/xml_writer.h"
#include "load/model/measures.h"
#include "load/reports/reports.h"

namespace muster::load {
namespace {

struct Case {
  std::string name;
  std::string_view fault;  ///< "failure", "error", or nothing.
  std::string text;
};

std::vector<Case> cases_of(const RunView& run, const View& view) {
  const auto messages = [&](Severity severity) {
    Strings found;
    for (const Problem& problem : run.problems) {
      if (problem.severity == severity) found.push_back(problem.message);
    }
    return join(found, "\n");
  };
  const bool invalid = view.verdict() == "invalid";
  std::vector<Case> cases{
      {"the load was delivered", invalid ? "error" : "", invalid ? messages(Severity::incomplete) : headline(view)}};
  if (const std::string failures = messages(Severity::failure); !failures.empty())
    cases.push_back({"the tests worked", "failure", failures});
  for (const ThresholdResult& result : view.thresholds()) {
    cases.push_back({result.text, result.passed ? "" : "failure", "measured: " + view.measured(result)});
  }
  return cases;
}

}  // namespace

void write_junit(const RunView& run, const View& view, std::ostream& out) {
  const std::vector<Case> cases = cases_of(run, view);
  const std::string& name = view.started.name;
  const XmlWriter::Attributes totals{{"name", name},
                                     {"tests", std::to_string(cases.size())},
                                     {"failures", std::to_string(std::ranges::count(cases, "failure", &Case::fault))},
                                     {"errors", std::to_string(std::ranges::count(cases, "error", &Case::fault))},
                                     {"time", fmt::format("{:.3f}", run.end ? run.end->duration_s : 0)}};
  XmlWriter xml(out);
  const auto write_case = [&](const Case& one) {
    xml.element("testcase", {{"name", one.name}, {"classname", name}, {"time", "0"}}, [&] {
      if (one.fault.empty()) return xml.text_element("system-out", {}, one.text);
      xml.text_element(one.fault == "error" ? "error" : "failure", {{"message", one.text}, {"type", "load"}}, one.text);
    });
  };
  xml.element("testsuites", totals,
              [&] { xml.element("testsuite", totals, [&] { std::ranges::for_each(cases, write_case); }); });
}

}  // namespace muster::load
