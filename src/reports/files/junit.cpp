// The subset of JUnit XML that both Ant's schema and Jenkins's accept. In it a test's output is part of its failure.

#include <fmt/core.h>

#include <map>

#include "formats/xml_writer.h"
#include "model/recorded_properties.h"
#include "model/traits.h"
#include "reports/reports.h"

namespace muster {
namespace {

constexpr std::size_t longest_summary = 300;

std::string seconds(Seconds duration) { return fmt::format("{:.3f}", duration); }

std::string summary_of(const std::string& message) {
  return message.substr(0, std::min(message.find("\n\n"), longest_summary));
}

std::string details(const std::string& message, const std::string& output) {
  return output.empty() ? message : fmt::format("{}\n\n{}", message, output);
}

struct Counts {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;
  Seconds time_s = 0;
};

class JUnitWriter {
 public:
  JUnitWriter(const RunView& view, std::ostream& out) : view_(view), xml_(out) {}

  void write() {
    // By source, and then by Playwright's project.
    std::map<std::pair<std::size_t, std::string>, std::vector<const TestView*>> suites;
    for (const TestView& test : view_.results())
      suites[{test.source, trait_named(test.listed.traits, project_trait)}].push_back(&test);
    xml_.element("testsuites", {}, [&] {
      for (const auto& [key, tests] : suites) {
        const SourceView& source = view_.sources[key.first];
        write_source({source.name, shown_configuration(source.configuration, tests.front()->listed.traits)}, tests);
      }
      write_errors(errors_for_ci(view_));
    });
  }

 private:
  Seconds time_of(const TestView& test) const {
    return test.attempts.empty() ? 0 : view_.attempt(test.attempts.back()).duration_s;
  }

  void write_suite(const SourceView& source, const Counts& counts, const std::string& output,
                   const std::function<void()>& cases) {
    const std::string name = source.configuration.empty()
                                 ? source.name
                                 : fmt::format("{} [{}]", source.name, describe(source.configuration));
    xml_.element("testsuite",
                 {{"name", name},
                  {"package", source.name},
                  {"id", std::to_string(suites_++)},
                  {"timestamp", format_utc(view_.run.created_at)},
                  {"hostname", "muster"},
                  {"tests", std::to_string(counts.tests)},
                  {"failures", std::to_string(counts.failures)},
                  {"errors", std::to_string(counts.errors)},
                  {"skipped", std::to_string(counts.skipped)},
                  {"time", seconds(counts.time_s)}},
                 [&] {
                   xml_.element("properties", {}, [&] {
                     for (const auto& [key, value] : source.configuration)
                       xml_.element("property", {{"name", key}, {"value", value}});
                   });
                   cases();
                   xml_.text_element("system-out", {}, output);
                   xml_.element("system-err", {});
                 });
  }

  void write_source(const SourceView& source, const std::vector<const TestView*>& tests) {
    Counts counts{tests.size()};
    std::string attachments;
    for (const TestView* test : tests) {
      const Outcome outcome = outcome_for_ci(*test);
      counts.failures += outcome == Outcome::failed ? 1 : 0;
      counts.errors += is_failure(outcome) && outcome != Outcome::failed ? 1 : 0;
      counts.skipped += was_executed(outcome) ? 0 : 1;
      counts.time_s += time_of(*test);
      // Jenkins's form. Ant's schema has a place for it in a suite, but none in a test.
      for (const std::string& file : view_.artifacts_of(*test)) attachments += fmt::format("[[ATTACHMENT|{}]]\n", file);
    }
    write_suite(source, counts, attachments, [&] {
      for (const TestView* test : tests) write_test(source, *test);
    });
  }

  void write_test(const SourceView& source, const TestView& test) {
    const std::string& group = test.listed.group.empty() ? source.name : test.listed.group;
    xml_.element("testcase", {{"name", view_.title(test)}, {"classname", group}, {"time", seconds(time_of(test))}},
                 [&] {
                   write_properties(test);
                   write_outcome(test);
                 });
  }

  /// Beyond Ant's schema, so only for a test that has recorded some.
  void write_properties(const TestView& test) {
    const std::vector<Property> properties = recorded_properties(view_.evidence(test).output);
    if (properties.empty()) return;
    xml_.element("properties", {}, [&] {
      for (const Property& property : properties)
        xml_.element("property", {{"name", property.name}, {"value", property.value}});
    });
  }

  void write_outcome(const TestView& test) {
    const Outcome outcome = outcome_for_ci(test);
    if (outcome == Outcome::passed || outcome == Outcome::flaky) return;
    const Attempt evidence = view_.evidence(test);
    if (is_failure(outcome)) {
      xml_.text_element(outcome == Outcome::failed ? "failure" : "error",
                        {{"message", summary_of(evidence.message)}, {"type", std::string(name_of(outcome))}},
                        details(evidence.message, evidence.output));
      return;
    }
    std::string kind = is_failure(test.outcome()) ? "quarantined: " : "";
    if (outcome == Outcome::not_run) kind = "not run: ";
    xml_.element("skipped", {{"message", kind + summary_of(evidence.message)}});
  }

  void write_errors(const std::vector<Problem>& errors) {
    if (errors.empty()) return;
    write_suite({"muster"}, {.tests = errors.size(), .errors = errors.size()}, "", [&] {
      for (const Problem& error : errors) {
        const std::string group = error.source.empty() ? "muster" : error.source;
        xml_.element("testcase", {{"name", summary_of(error.message)}, {"classname", group}, {"time", "0"}}, [&] {
          xml_.text_element("error", {{"message", summary_of(error.message)}, {"type", "error"}},
                            details(error.message, error.output));
        });
      }
    });
  }

  const RunView& view_;
  XmlWriter xml_;
  int suites_ = 0;
};

}  // namespace

void write_junit(const RunView& view, std::ostream& out) { JUnitWriter(view, out).write(); }

}  // namespace muster
