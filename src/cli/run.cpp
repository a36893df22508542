// The commands that start a run.

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "cli/commands.h"
#include "cli/following.h"
#include "cli/keep_alive.h"
#include "cli/output.h"
#include "cli/placing.h"
#include "cli/report_files.h"
#include "cli/repository.h"
#include "cli/submitting.h"
#include "model/labels.h"
#include "protocol/codec.h"
#include "reports/reports.h"
#include "reports/rerun.h"

namespace muster::cli {
namespace {

std::pair<Project, RunOptions> prepare(const PlanOptions& plan, const RunOptions& asked) {
  check(asked);
  if (asked.remote) static_cast<void>(Lab(true));  // A missing token is told before a long build.
  Project project = make_plan(plan);
  RunOptions options = placed(project, asked);
  return {std::move(project), std::move(options)};
}

/// The files that the command line names for the run to use.
Strings named_inputs(const PlanOptions& plan) {
  Strings inputs = plan.targets;
  inputs.insert(inputs.end(), plan.files.begin(), plan.files.end());
  inputs.push_back(plan.settings);
  return inputs;
}

std::string submit(Lab& lab, const Plan& plan, Cargo cargo, const RunOptions& options, PendingLabels labels) {
  if (!lab.is_remote()) lab.add_this_machine(plan, options);
  std::string run =
      std::to_string(cargo.submit(lab, plan, options.detach, labels.valid() ? labels.get() : StringMap()));
  if (plan.purpose == Purpose::run) lab.remember_as_last(run);
  if (cargo.files_sent() > 0 && plan.purpose == Purpose::run && !options.detach) {
    const KeepAlive keep_alive(lab, run, [] { return false; });
    print_line(fmt::format("{:>10} {}, {:.1f} MiB", "Sent", counted(cargo.files_sent(), "file"),
                           static_cast<double>(cargo.bytes_sent()) / (1U << 20U)));
  }
  return run;
}

void print_problems(const RunView& view) {
  for (const Problem& problem : view.problems) {
    const std::string text =
        fmt::format("{}{}{}\n{}", problem.source, problem.source.empty() ? "" : ": ", problem.message, problem.output);
    if (problem.severity == Severity::note) {
      print_error_text("note: " + std::string(trim(text)));
    } else {
      print_error(trim(text), {});
    }
  }
  if (view.exit_code() == ExitCode::no_tests) print_error("no tests were found, or the filter selects none", {});
}

/// An earlier run, and its plan.
Plan recall(Lab& lab, const std::string& run, RunView& view) {
  follow(lab, lab.resolve(run), Follow::stored, view, nullptr);
  if (!view.end)
    throw InputError(fmt::format("run {} has not ended", view.run.id), "wait for it with `muster runs watch`");
  return decode<Plan>(lab.call("GET", fmt::format("runs/{}/plan", view.run.id)));
}

ExitCode run_again(Lab& lab, const RunRecord& earlier, const Plan& plan, const RunOptions& options) {
  const std::string run = submit(lab, plan, {}, options, labels_for_rerun(earlier, plan.directory, lab.is_remote()));
  return present(lab, run, Follow::own, options);
}

const TestView& find_test(const RunView& view, const std::string& name) {
  const TestView* found = nullptr;
  for (const TestView& test : view.tests) {
    if (test.listed.name != name && view.title(test) != name) continue;
    if (found == nullptr || outweighs(test.outcome(), found->outcome())) found = &test;
  }
  if (found == nullptr) throw InputError(fmt::format("run {} has no test \"{}\"", view.run.id, name));
  return *found;
}

}  // namespace

void check(const RunOptions& options) {
  if (options.detach && !options.remote) throw InputError("--detach is for remote runs", "add --remote");
  if (options.detach && !(options.reports.empty() && options.artifacts.empty())) {
    throw InputError("a detached run writes no files here",
                     "get them later with `muster runs watch --remote RUN --report FILE`");
  }
  if (options.remote && options.jobs) throw InputError("-j is for local runs", "a lab's agents have their own --slots");
  if (options.remote && !options.attributes.empty())
    throw InputError("--attr is for local runs", "use `muster agents set`");
}

std::string submit(Lab& lab, Project& project, const RunOptions& options, PendingLabels labels) {
  lab.set_repository(repository_of(project.folder).name);
  Cargo cargo = lab.is_remote() ? Cargo(project) : Cargo();
  return submit(lab, project.plan, std::move(cargo), options, std::move(labels));
}

ExitCode run_tests(const PlanOptions& plan, const RunOptions& asked) {
  if (plan.dry_run && !asked.reports.empty()) throw InputError("a dry run writes no report");
  check(asked);
  StringMap given_labels = parse_labels(asked.labels);
  check_reports(asked.reports, named_inputs(plan));
  clear_reports(asked.reports, plan.timings);
  auto [project, options] = prepare(plan, asked);
  clear_reports(options.reports);
  PendingLabels labels = find_labels(project.folder, std::move(given_labels));
  Lab lab(options.remote);
  const std::string run = submit(lab, project, options, std::move(labels));
  if (options.detach) {
    print_line(run);
    return ExitCode::passed;
  }
  if (!plan.dry_run) return present(lab, run, Follow::own, options);

  RunView view;
  follow(lab, run, Follow::own, view, nullptr);
  print_problems(view);
  Screen screen(stdout);
  if (view.sliced) Terminal(view, screen, Detail::normal, lab.is_remote()).show_slices(*view.sliced);
  return view.exit_code();
}

ExitCode list_tests(const PlanOptions& plan, const RunOptions& asked, bool json) {
  auto [project, options] = prepare(plan, asked);
  Lab lab(options.remote);
  project.plan.purpose = Purpose::list;
  RunView view;
  follow(lab, submit(lab, project, options), Follow::own, view, nullptr);
  print_problems(view);
  if (json) {
    write_json(view, std::cout);
    return view.exit_code();
  }
  // Sources are discovered in any order, and a name comes once however many configurations it runs in.
  std::map<std::string, std::vector<const TestView*>> by_source;
  for (const TestView& test : view.tests) by_source[view.sources[test.source].name].push_back(&test);
  Screen screen(stdout);
  for (const Suite& suite : project.plan.suites) {
    std::map<std::string_view, std::size_t> first_seen_in;
    for (const TestView* test : std::exchange(by_source[suite.name], {})) {
      if (first_seen_in.try_emplace(test->listed.name, test->source).first->second == test->source) {
        screen.print(printable_line(test->listed.name));
      }
    }
  }
  return view.exit_code();
}

ExitCode rerun(const std::string& run, const RunOptions& options, bool failed_only) {
  check(options);
  check_reports(options.reports);
  Lab lab(options.remote);
  RunView view;
  Plan plan = recall(lab, run, view);
  if (failed_only) narrow_to_failures(plan, view);
  clear_reports(options.reports);
  return run_again(lab, view.run, plan, options);
}

ExitCode replay(const std::string& run, const std::string& test, const RunOptions& options, bool alone) {
  check(options);
  check_reports(options.reports);
  Lab lab(options.remote);
  RunView view;
  Plan plan = recall(lab, run, view);
  const TestView& last = find_test(view, test);
  std::vector<NamedTest> tests;
  if (const std::optional<AttemptId> attempt = view.evidence_id(last); attempt && !alone) {
    for (const TestId earlier : view.tests_before(*attempt, view.tests.size()))
      tests.push_back(named(view, view.tests[earlier]));
  }
  tests.push_back(named(view, last));
  narrow(plan, std::move(tests));
  plan.replay = true;
  plan.retry = {};
  plan.fail_fast = false;
  clear_reports(options.reports);
  return run_again(lab, view.run, plan, options);
}

}  // namespace muster::cli
