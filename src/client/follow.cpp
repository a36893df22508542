#include "client/follow.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/repeating.h"
#include "client/artifacts.h"
#include "client/interrupt_guard.h"
#include "client/keep_alive.h"
#include "client/why/precedents.h"
#include "protocol/codec.h"
#include "reports/ci.h"
#include "reports/console.h"
#include "reports/reports.h"

namespace muster::client {
namespace {

/// None if the controller has gone, or keeps plans from this token.
std::vector<Suite> suites_of(Connection& connection, RunId run) {
  try {
    return decode<Plan>(connection.call("GET", fmt::format("runs/{}/plan", run))).suites;
  } catch (const Error&) {
    return {};
  }
}

void apply_batch(const std::string& batch, RunView& view, const UnshippedFiles& unshipped, Terminal* terminal) {
  for (RunEvent& event : decode<EventBatch>(batch).events) {
    void (Terminal::*show)(TestId) = nullptr;
    TestId test = 0;
    if (const auto* verdict = std::get_if<Verdict>(&event)) {
      show = &Terminal::test_settled;
      test = verdict->test;
    } else if (auto* attempt = std::get_if<AttemptEnded>(&event)) {
      unshipped.explain(attempt->attempt);
      show = &Terminal::attempt_ended;
      test = attempt->test;
    }
    view.apply(std::move(event));
    if (terminal != nullptr && show != nullptr) (terminal->*show)(test);
  }
}

/// A shard may rightly fall short of its share, but then only `muster merge` can tell whether the whole does.
void check_share_of_minimum(RunView& view, const Strings& reports) {
  if (view.exit_code() != ExitCode::passed || view.account().has_run_its_share()) return;
  if (std::ranges::any_of(reports, is_json_report)) return;
  view.apply(Problem{Severity::incomplete, "", "this shard ran less than its share of --min-tests",
                     "hint: give each shard a JSON report, so that `muster merge` can count them together"});
}

Detail detail_of(const RunOptions& options) {
  if (options.verbose) return Detail::verbose;
  return options.quiet ? Detail::quiet : Detail::normal;
}

}  // namespace

bool follow(Connection& connection, const std::string& run, Follow how, RunView& view, Terminal* terminal,
            ArtifactDownloads* downloads) {
  std::optional<InterruptGuard> interruption;
  if (how == Follow::own) interruption.emplace();
  std::optional<KeepAlive> keep_alive;
  if (how == Follow::own && connection.is_remote())
    keep_alive.emplace(connection, run, [&] { return interruption->happened(); });
  std::string path = "runs/" + percent_encode(run);
  bool cancelled = false;
  std::size_t position = 0;
  for (Seconds heard_at = steady_now(); !view.end;) {
    const bool interrupted = interruption && interruption->happened();
    RunPage page;
    try {
      const KeepAlive::Polling polling(keep_alive ? &*keep_alive : nullptr);
      if (interrupted && !cancelled) connection.call("POST", path + "/cancel");
      cancelled = interrupted;
      page = decode<RunPage>(
          connection.call("GET", fmt::format("{}/events?from={}&wait={:d}", path, position, how != Follow::stored)));
      if (how == Follow::own && page.progress && page.progress->needs_secrets)
        connection.call("POST", path + "/secrets", encode(SecretsRequest{connection.own_run().secrets}),
                        net::binary_type);
    } catch (const Error& error) {
      if (how == Follow::stored || (how == Follow::watch && view.run.id == 0)) throw;
      const bool is_paused = dynamic_cast<const net::Paused*>(&error) != nullptr;
      if (is_paused) heard_at = steady_now();
      if (!connection.is_remote() || interrupted || error.code() == ExitCode::bad_input ||
          steady_now() > heard_at + wait_for_lost_controller_s) {
        if (interrupted) view.apply(RunCancelled{});
        view.cut_short(error.what());
        return false;
      }
      if (terminal != nullptr)
        terminal->update(Progress{.waiting_for = is_paused ? "the controller's database" : "the controller"});
      pause_for(redial_pause_s);
      continue;
    }
    view.run = page.run;
    path = fmt::format("runs/{}", page.run.id);
    for (const std::string& batch : page.batches) apply_batch(batch, view, connection.own_run().unshipped, terminal);
    position += page.batches.size();
    if (downloads != nullptr && !view.end) downloads->start_new(view);
    if (terminal != nullptr) terminal->update(page.progress);
    if (how == Follow::stored && page.batches.empty()) break;
    heard_at = steady_now();
  }
  return true;
}

ExitCode present(Connection& connection, const std::string& run, Follow how, const RunOptions& options) {
  RunView view;
  Screen screen(stdout);
  Terminal terminal(view, screen, detail_of(options), connection.is_remote());
  ArtifactDownloads downloads(connection, options.artifacts);
  const bool has_controller =
      follow(connection, run, how, view, how != Follow::stored || options.verbose ? &terminal : nullptr,
             how != Follow::stored ? &downloads : nullptr);
  try {
    if (how == Follow::stored && options.artifacts.empty()) {
      name_artifacts(connection, view);
    } else if (const auto folder = how == Follow::stored ? export_artifacts(connection, view, options.artifacts)
                                                         : save_artifacts(downloads, view)) {
      view.apply(Problem{Severity::note, "",
                         fmt::format("{} saved in {}", counted(view.artifacts.size(), "artifact"), folder->string())});
    }
  } catch (const std::exception& error) {
    if (how == Follow::stored) throw;
    add_missing_output(view, fmt::format("the artifacts were not saved: {}", error.what()));
  }
  if (how == Follow::own) check_share_of_minimum(view, options.reports);
  const Precedents precedents = has_controller ? fetch_precedents(connection, view) : Precedents();
  terminal.summarise(precedents);
  if (how != Follow::stored) tell_ci_service(view, precedents, [&] { return suites_of(connection, view.run.id); });
  if (!view.end) view.cut_short("the run had not ended when this report was written");
  write_reports(connection, view, options.reports);
  return view.exit_code();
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

}  // namespace muster::client
