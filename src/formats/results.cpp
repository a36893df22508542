#include "formats/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "formats/xml.h"

namespace muster {
namespace {

using Results = std::vector<ReportedResult>;

void add_paragraph(std::string& text, std::string_view more) {
  more = trim(more);
  if (more.empty()) return;
  if (!text.empty()) text += '\n';
  text += more;
}

std::string either(const std::string& first, const std::string& second) { return first.empty() ? second : first; }

/// Old Surefire groups thousands, as in "1,234.5", and some tools follow the locale, as in "0,25".
std::optional<Seconds> junit_time(const std::string& written) {
  const std::optional<double> time = parse_number(trim(replace_all(written, ",", contains(written, ".") ? "" : ".")));
  return time && *time >= 0 ? time : std::nullopt;
}

/// A remark's text usually repeats its `message`, or the first line of it.
void add_remark(std::string& message, const XmlElement& remark) {
  const std::string summary = remark.attribute("message");
  const std::string text = remark.text();
  if (!contains(text, trim(std::string_view(summary).substr(0, summary.find('\n'))))) {
    add_paragraph(message, summary);
  }
  add_paragraph(message, text);
}

/// Some tools give the outcome as an attribute, with or without a child element that says the same.
Outcome junit_status(const XmlElement& test) {
  const std::string status = lower(test.attribute("status"));
  constexpr std::array skips{"notrun", "disabled", "skipped", "skip", "ignored", "pending", "untested", "todo"};
  constexpr std::array passes{"", "run", "pass", "passed", "ok", "success", "successful", "completed", "executed"};
  if (std::ranges::count(skips, status) > 0) return Outcome::skipped;
  if (std::ranges::count(passes, status) == 0) return Outcome::failed;
  return test.attribute("result") == "skipped" ? Outcome::skipped : Outcome::passed;
}

ReportedResult read_junit_case(const XmlElement& test, const std::string& file) {
  ReportedResult result{.name = test.attribute("name"),
                        .class_name = test.attribute("classname"),
                        .file = either(test.attribute("file"), file),
                        .outcome = junit_status(test),
                        .duration_s = junit_time(test.attribute("time"))};
  bool is_todo = false;
  for (const XmlElement& child : test.children()) {
    const std::string_view kind = child.name();
    is_todo |= kind == "skipped" && child.attribute("type") == "todo";
    if (kind == "system-out" || kind == "system-err") {
      add_paragraph(result.output, child.text());
      continue;
    }
    if (kind == "failure" || kind == "error") {
      result.outcome = Outcome::failed;
    } else if (kind == "skipped" || kind == "flakyFailure" || kind == "flakyError") {
      if (result.outcome == Outcome::passed) result.outcome = kind == "skipped" ? Outcome::skipped : Outcome::flaky;
    } else {
      continue;
    }
    add_remark(result.message, child);
  }
  // Node runs such a test, and its failure does not count.
  if (is_todo) result.outcome = Outcome::skipped;
  if (result.message.empty() && junit_status(test) == Outcome::failed)
    result.message = fmt::format("the report gives it the status \"{}\"", test.attribute("status"));
  return result;
}

/// Some tools put subtests inside their test.
void read_junit_cases(const XmlElement& test, const std::string& outer_file, Results& results) {
  const std::string file = results.emplace_back(read_junit_case(test, outer_file)).file;
  for (const XmlElement& child : test.children()) {
    if (child.name() == "testcase") read_junit_cases(child, file, results);
  }
}

/// Keeps a failure that a summary counts, if none of the results from `first` on bears it.
void add_unclaimed_failure(Results& results, std::size_t first, ReportedResult summary) {
  const auto went_wrong = [](const ReportedResult& result) { return is_failure_or_flaky(result.outcome); };
  if (std::any_of(results.begin() + static_cast<std::ptrdiff_t>(first), results.end(), went_wrong)) return;
  summary.outcome = Outcome::failed;
  summary.is_test = false;
  add_paragraph(summary.message, "the report's summary has a failure that none of its tests has");
  results.push_back(std::move(summary));
}

void read_junit_suite(const XmlElement& suite, const std::string& outer_file, Results& results) {
  const std::string file = either(suite.attribute("file"), either(suite.attribute("filepath"), outer_file));
  const std::size_t first = results.size();
  for (const XmlElement& child : suite.children()) {
    const std::string_view kind = child.name();
    if (kind == "testcase") {
      read_junit_cases(child, file, results);
    } else if (kind == "testsuite" || kind == "testsuites") {
      read_junit_suite(child, file, results);
    } else if (kind == "failure" || kind == "error") {
      // A suite that could not be set up has no case to carry its failure.
      results.push_back({.name = suite.attribute("name"), .file = file, .outcome = Outcome::failed, .is_test = false});
      add_remark(results.back().message, child);
    }
  }
  if (parse_number(suite.attribute("failures")) > 0 || parse_number(suite.attribute("errors")) > 0) {
    add_unclaimed_failure(results, first, {.name = suite.attribute("name"), .file = file});
  }
}

/// What a part of a report says of the number of its tests, and what it holds.
struct JunitCount {
  double stated = 0;
  double listed = 0;    ///< Each attempt of each case.
  double unlisted = 0;  ///< Skipped tests that it only counts, as Mocha's reporter does.
  double skipped = 0;   ///< Those among the listed.
  bool is_of_tests = true;

  bool is_cut_short() const { return is_of_tests && stated > listed + unlisted; }
};

/// A project can rename pytest's suite, but not these.
bool is_remark_of_pytest(const XmlElement& remark) {
  return remark.attribute("type").starts_with("pytest.") ||
         remark.attribute("message").starts_with("failed on teardown with");
}

/// Catch2 and doctest count assertions in `tests`, and pytest counts subtests and tear-downs that fail or skip too.
bool counts_other_things(const XmlElement& suite) {
  return suite.attribute("hostname") == "tbd" || !suite.attribute("doctest_version").empty() ||
         suite.attribute("name") == "pytest" || suite.attribute("name") == "pytest tests" ||
         (suite.name() == "testcase" && std::ranges::any_of(suite.children(), is_remark_of_pytest));
}

/// The outermost count is the one to trust, since an inner suite's may include tests that a filter left out.
JunitCount count_of(const XmlElement& element) {
  const auto number = [&](const char* name) { return parse_number(element.attribute(name)); };
  JunitCount count{.is_of_tests = !counts_other_things(element)};
  for (const XmlElement& child : element.children()) {
    const std::string_view kind = child.name();
    if (kind.starts_with("flaky") || kind.starts_with("rerun")) ++count.listed;
    if (kind != "testcase" && kind != "testsuite" && kind != "testsuites") continue;
    const JunitCount inner = count_of(child);
    count = {count.stated + inner.stated, count.listed + inner.listed, count.unlisted + inner.unlisted,
             count.skipped + inner.skipped, count.is_of_tests && inner.is_of_tests};
  }
  if (element.name() == "testcase") {
    ++count.stated;
    ++count.listed;
    if (element.child("skipped") || junit_status(element) == Outcome::skipped) ++count.skipped;
    return count;
  }
  count.stated = number("tests").value_or(count.stated);
  const double skipped = number("skipped").value_or(0) + number("disabled").value_or(0);
  count.unlisted = std::max(count.unlisted, skipped - count.skipped);
  return count;
}

std::vector<XmlElement> children_of(const XmlElement& parent, std::string_view list) {
  const std::optional<XmlElement> found = parent.child(list);
  return found ? found->children() : std::vector<XmlElement>();
}

class TrxReader {
 public:
  explicit TrxReader(const XmlElement& run) : run_(run) {
    for (const XmlElement& test : children_of(run, "TestDefinitions"))
      tests_.emplace(lower(test.attribute("id")), test);
    const std::optional<XmlElement> summary = run.child("ResultSummary");
    const std::string outcome = summary ? lower(summary->attribute("outcome")) : "";
    cut_short_ = outcome == "error" || outcome == "aborted" || outcome == "timeout";
    failed_ = cut_short_ || outcome == "failed";
  }

  Results read() const {
    Results results;
    for (const XmlElement& element : children_of(run_, "Results")) add(element, results);
    if (failed_) add_unclaimed_failure(results, 0, {.name = run_.attribute("name")});
    return results;
  }

 private:
  Outcome outcome_of(const std::string& word, bool has_reason) const {
    if (word == "passed" || word == "passedbutrunaborted" || word == "completed" || word == "warning") {
      return Outcome::passed;
    }
    // One word serves for a test that was skipped and for one that an aborted run never reached.
    if (word == "notexecuted") return cut_short_ && !has_reason ? Outcome::not_run : Outcome::skipped;
    if (word == "inconclusive") return Outcome::skipped;
    if (word == "pending" || word == "inprogress" || word == "disconnected") return Outcome::not_run;
    if (word == "timeout") return Outcome::timed_out;
    return word == "aborted" ? Outcome::crashed : Outcome::failed;
  }

  ReportedResult read_one(const XmlElement& element) const {
    ReportedResult result{.name = element.attribute("testName"),
                          .duration_s = parse_time_span(element.attribute("duration"))};
    if (const auto test = tests_.find(lower(element.attribute("testId"))); test != tests_.end()) {
      result.name = either(result.name, test->second.attribute("name"));
      result.file = test->second.attribute("storage");
      if (const std::optional<XmlElement> method = test->second.child("TestMethod")) {
        const std::string type = method->attribute("className");
        // The commas of a generic class's arguments come before the one that starts its assembly.
        const std::size_t arguments_end = type.find_last_of(">)]");
        result.class_name = type.substr(0, type.find(',', arguments_end == std::string::npos ? 0 : arguments_end));
        result.file = either(method->attribute("codeBase"), result.file);
      }
    }
    for (const XmlElement& part : children_of(element, "Output")) {
      if (part.name() != "ErrorInfo") {
        add_paragraph(result.output, part.text());
        continue;
      }
      for (const XmlElement& detail : part.children()) add_paragraph(result.message, detail.text());
    }
    result.outcome = outcome_of(lower(element.attribute("outcome")), !result.message.empty());
    return result;
  }

  /// Counts one level only: inner results that have names of their own, or else their parent.
  void add(const XmlElement& element, Results& results) const {
    ReportedResult parent = read_one(element);
    Results rows;
    for (const XmlElement& inner : children_of(element, "InnerResults")) add(inner, rows);
    if (std::ranges::all_of(rows, [&](const ReportedResult& row) { return row.name == parent.name; })) {
      for (const ReportedResult& row : rows) {
        parent.outcome = weightier(parent.outcome, row.outcome);
        add_paragraph(parent.message, row.message);
        add_paragraph(parent.output, row.output);
      }
      results.push_back(std::move(parent));
      return;
    }
    const bool explained = std::ranges::any_of(rows, is_failure, &ReportedResult::outcome);
    std::ranges::move(rows, std::back_inserter(results));
    if (is_failure(parent.outcome) && !explained) results.push_back(std::move(parent));
  }

  XmlElement run_;
  std::unordered_map<std::string, XmlElement> tests_;
  bool cut_short_ = false;
  bool failed_ = false;
};

}  // namespace

std::vector<ReportedResult> read_results(const fs::path& file, CountCheck check) {
  const XmlDocument document(file);
  const XmlElement root = document.root();
  if (root.name() == "TestRun") return TrxReader(root).read();
  if (root.name() != "testsuites" && root.name() != "testsuite") {
    throw InputError(fmt::format("{} is neither JUnit XML nor TRX: its root is <{}>", file.string(), root.name()),
                     "have the tool write one of those two formats");
  }
  Results results;
  read_junit_suite(root, {}, results);
  if (const JunitCount count = count_of(root); check == CountCheck::on && count.is_cut_short()) {
    results.push_back({.name = root.attribute("name"),
                       .outcome = Outcome::failed,
                       .message = fmt::format("the report counts {} tests but holds {}, so it may have been cut short\n"
                                              "hint: if its framework counts something else, write check_count = false",
                                              count.stated, count.listed),
                       .is_test = false});
  }
  return results;
}

}  // namespace muster
