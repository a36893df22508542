#include "runners/report_files/host.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/capture.h"
#include "platform/files.h"
#include "runners/report_files/command_template.h"
#include "runners/report_files/file_results.h"
#include "runners/report_files/node_guard.h"
#include "runners/report_files/rspec_guard.h"
#include "runners/test_process.h"

namespace muster::report_files {
namespace {

/// Keeps the command line short enough for any system.
constexpr std::size_t most_files_in_a_command = 100;

constexpr int shells_status_for_no_command = 127;

/// A shared command is given up before the agent, which sees no test start, takes the host for hung.
constexpr double share_of_time_limit = 0.9;

bool any_failed(const Results& results) { return is_failure(verdict_of(results).outcome); }

/// Whether it is 0, or what the framework gives for these failures: unless the suite says, 1 or their number.
bool is_usual_status(const platform::ExitStatus& status, const Results& results, const Suite& suite) {
  if (status.signal != 0 || status.code == 0) return status.signal == 0;
  if (!any_failed(results)) return false;
  if (const auto stated = suite.options.find("failure_status"); stated != suite.options.end())
    return std::ranges::count(split(stated->second, '\n'), std::to_string(status.code)) > 0;
  return status.code == 1 || status.code == std::ranges::count_if(results, is_failure, &ReportedResult::outcome);
}

CountCheck count_check_of(const Suite& suite) {
  const auto stated = suite.options.find("check_count");
  return stated != suite.options.end() && stated->second == "false" ? CountCheck::off : CountCheck::on;
}

/// A failure of a suite's own set-up or tear-down is not forgiven by a retry or by quarantine.
void report_failures_outside_tests(const Results& results, Job& job) {
  for (const ReportedResult& result : results) {
    if (!result.is_test)
      job.fail(fmt::format("the suite \"{}\" failed outside its tests", result.name), result.message);
  }
}

/// How the command for one file ended.
struct FileEnd {
  bool failed = false;
  platform::ExitStatus status;
  std::set<std::string> failed_cases;
};

std::set<std::string> failed_cases_in(const Results& results) {
  std::set<std::string> names;
  for (const ReportedResult& result : results) {
    if (result.is_test && is_failure(result.outcome)) names.insert(result.name);
  }
  return names;
}

Seconds time_in(const Results& results) {
  Seconds total = 0;
  for (const ReportedResult& result : results) total += result.duration_s.value_or(0);
  return total;
}

class FileHost final : public Host {
 public:
  FileHost(const Suite& suite, const Slot& slot, std::atomic<bool>& reports_name_files)
      : suite_(suite),
        slot_(slot),
        report_(slot.scratch / "report.xml"),
        supplement_(slot.scratch / "supplement.xml"),
        reports_name_files_(reports_name_files) {}

  HostEnd run(Batch& batch) override {
    while (true) {
      std::vector<std::size_t> indexes;
      const std::size_t most = reports_name_files_ && may_share_ ? most_files_in_a_command : 1;
      while (indexes.size() < most) {
        const std::optional<std::size_t> index = batch.take_next();
        if (!index) break;
        indexes.push_back(*index);
      }
      if (indexes.empty()) return {};
      if (!(indexes.size() == 1 ? run_alone(batch, indexes.front()).has_value() : run_together(batch, indexes))) {
        return {.orderly = false};
      }
    }
  }

 private:
  platform::Command command_for(const Strings& files) const {
    platform::remove_tree(report_);
    platform::remove_tree(supplement_);
    platform::Command command = fill_in(suite_, slot_, files, report_);
    guard_rspec(command, supplement_);
    guard_node(command, supplement_);
    return command;
  }

  Results read_reports() const {
    Results results = read_report(report_, count_check_of(suite_));
    add_supplement(results, supplement_);
    return results;
  }

  /// A test's own script may lack a program too, but by then the framework has as a rule written its report.
  bool lacks_a_program(const std::string& output) const {
    std::error_code absent;
    const bool has_report = fs::exists(report_) && !fs::is_empty(report_, absent);
    return !has_report && (contains(output, "not found") || contains(output, "No such file"));
  }

  /// Nothing if the agent stopped it.
  std::optional<FileEnd> run_alone(Batch& batch, std::size_t index) {
    const Strings files{batch.test(index).name};
    const std::optional<platform::Completed> done = run_test_process(slot_.launcher, command_for(files), batch, index);
    if (!done) return std::nullopt;
    const platform::ExitStatus& status = done->status;
    if (status.code == shells_status_for_no_command && lacks_a_program(done->output))
      throw HostFailure("a program that the command needs is not on the PATH", done->output);
    TestResult result;
    Results results;
    try {
      results = read_reports();
      report_cases(results, batch, index);
      report_failures_outside_tests(results, batch);
      result = verdict_of(results);
      const bool failed = is_failure(result.outcome);
      if (!is_usual_status(status, results, suite_)) {
        const std::string hint = fmt::format(
            "hint: if its framework gives that status for failed tests, write failure_status = {}\n", status.code);
        batch.fail(fmt::format("the command for {} {} after its tests had ended", files.front(), describe(status)),
                   (failed && status.signal == 0 ? hint : "") + done->output);
      }
      if (!failed && !status.succeeded()) throw Error("reported no failure");
      if (is_usual_status(status, results, suite_) && sort_by_file(results, files)) reports_name_files_ = true;
      // The rest of the command's time is a start-up that files can share, and the scheduler sizes batches by that.
      if (reports_name_files_ && may_share_ && time_in(results) > 0) result.duration_s = time_in(results);
    } catch (const Error& error) {
      const bool died = status.signal != 0 || (status.succeeded() && !fs::exists(report_));
      result = {.outcome = died ? Outcome::crashed : Outcome::failed,
                .message = fmt::format("the command {}, and {}", describe(status), error.what())};
    }
    result.leaked = status.leaked;
    FileEnd end{is_failure(result.outcome), status, failed_cases_in(results)};
    batch.finished(index, std::move(result));
    return end;
  }

  /// False if the agent stopped it.
  bool run_together(Batch& batch, const std::vector<std::size_t>& indexes) {
    Strings files;
    for (const std::size_t index : indexes) files.push_back(batch.test(index).name);
    batch.new_process();
    const Seconds began = steady_now();
    Seconds limit_s = suite_.timeout_s > 0 ? suite_.timeout_s : never;
    for (const std::size_t index : indexes) limit_s = std::min(limit_s, batch.time_limit_s(index));
    const Seconds deadline = began + (share_of_time_limit * limit_s);
    const platform::Command command = command_for(files);
    SanitizerWatch sanitizers(command);
    platform::Process process = slot_.launcher.start(command);
    Capture capture;
    const auto keep = [&](std::string_view bytes) {
      capture.append(bytes);
      sanitizers.add(bytes);
    };
    const bool ended = follow(process, batch, keep, deadline);
    if (!ended && steady_now() < deadline) return false;
    const platform::ExitStatus status = process.kill();
    const std::string output = capture.take();
    if (!status.succeeded()) sanitizers.report(batch, process.id());

    Results results;
    try {
      if (ended) results = read_reports();
    } catch (const Error&) {
      results.clear();  // Each file will say for itself what is wrong.
    }
    const std::optional<std::vector<Results>> sorted = sort_by_file(results, files);
    report_failures_outside_tests(results, batch);
    const bool usual = is_usual_status(status, results, suite_);
    if (!sorted || !usual) {
      // A status that the report does not account for must show again; another file's failure does not explain it.
      bool status_is_explained = false;
      std::set<std::string> unexplained_cases = failed_cases_in(results);
      const auto see = [&](const FileEnd& alone) {
        status_is_explained |=
            alone.failed && (usual || (alone.status.code == status.code && alone.status.signal == status.signal));
        for (const std::string& name : alone.failed_cases) unexplained_cases.erase(name);
      };
      if (!run_apart(batch, indexes, see)) return false;
      const bool failed_together = ended && (any_failed(results) || !status.succeeded());
      if (failed_together && !(status_is_explained && unexplained_cases.empty())) {
        batch.fail(
            "files that pass apart, or fail in another way, failed in one command; --isolate test gives each its own",
            output);
      }
      return true;
    }
    if (!status.succeeded()) batch.doubt_exit_status();
    // Reports without times leave only the command's own.
    const Seconds guess_s = time_in(results) > 0 ? 0 : (steady_now() - began) / static_cast<double>(files.size());
    for (std::size_t at = 0; at < indexes.size(); ++at) {
      TestResult result = verdict_of((*sorted)[at]);
      result.duration_s = time_in((*sorted)[at]) + guess_s;
      if (is_failure(result.outcome)) batch.printed(indexes[at], output);
      report_cases((*sorted)[at], batch, indexes[at]);
      batch.finished(indexes[at], std::move(result));
    }
    return true;
  }

  /// Finds out which of the files of a command that went wrong is to blame.
  bool run_apart(Batch& batch, const std::vector<std::size_t>& indexes,
                 const std::function<void(const FileEnd&)>& see) {
    may_share_ = false;
    for (const std::size_t index : indexes) {
      const std::optional<FileEnd> end = run_alone(batch, index);
      if (!end) return false;
      see(*end);
      may_share_ |= end->failed;
    }

    return true;
  }

  const Suite& suite_;
  Slot slot_;
  fs::path report_;
  fs::path supplement_;
  std::atomic<bool>& reports_name_files_;
  bool may_share_ = takes_many_files(suite_);
};

}  // namespace

std::unique_ptr<Host> open_host(const Suite& suite, const Slot& slot, std::atomic<bool>& reports_name_files) {
  return std::make_unique<FileHost>(suite, slot, reports_name_files);
}

}  // namespace muster::report_files
