#include "cli/following.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <set>
#include <thread>

#include "cli/coverage.h"
#include "cli/keep_alive.h"
#include "cli/stop_handler.h"
#include "files/transfer.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/upkeep.h"
#include "protocol/codec.h"
#include "reports/ci.h"
#include "reports/reports.h"

namespace muster::cli {
namespace {

constexpr std::size_t longest_folder_name = 100;

/// While it lives, the first Ctrl-C is only noted. A later one ends the program, whose tests die with it.
class Interruption {
 public:
  bool happened() const { return happened_; }

 private:
  std::atomic<bool> happened_ = false;
  StopHandler handler_{[this] {
    if (happened_.exchange(true)) std::_Exit(static_cast<int>(ExitCode::cancelled));
  }};
};

/// None if the controller has gone, or keeps plans from this token.
std::vector<Suite> suites_of(Lab& lab, RunId run) {
  try {
    return decode<Plan>(lab.call("GET", fmt::format("runs/{}/plan", run))).suites;
  } catch (const Error&) {
    return {};
  }
}

void apply_batch(const std::string& batch, RunView& view, Terminal* terminal) {
  for (RunEvent& event : decode<EventBatch>(batch).events) {
    void (Terminal::*show)(TestId) = nullptr;
    TestId test = 0;
    if (const auto* verdict = std::get_if<Verdict>(&event)) {
      show = &Terminal::test_settled;
      test = verdict->test;
    } else if (const auto* attempt = std::get_if<AttemptEnded>(&event)) {
      show = &Terminal::attempt_ended;
      test = attempt->test;
    }
    view.apply(std::move(event));
    if (terminal != nullptr && show != nullptr) (terminal->*show)(test);
  }
}

std::string folder_name_for(std::string name) {
  name.resize(std::min(name.size(), longest_folder_name));
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-'; }, '_');
  return name.starts_with('.') ? "_" + name : name;
}

/// Whoever asked for the files must not take a run without them for a success.
void add_missing_output(RunView& view, std::string message) {
  view.apply(Problem{Severity::incomplete, "", std::move(message)});
}

/// For a run that is only shown.
void name_artifacts(const Lab& lab, RunView& view) {
  if (view.artifacts.empty()) return;
  for (const Artifact& artifact : view.artifacts) {
    const bool has_test = artifact.test && *artifact.test < view.tests.size();
    (has_test ? view.tests[*artifact.test].artifacts : view.run_artifacts).push_back(artifact.path);
  }
  view.apply(Problem{
      Severity::note, "",
      fmt::format("get its {} with `muster runs export {}{} --artifacts DIR`",
                  counted(view.artifacts.size(), "artifact"), lab.is_remote() ? "--remote " : "", view.run.id)});
}

}  // namespace

void follow(Lab& lab, const std::string& run, Follow how, RunView& view, Terminal* terminal) {
  std::optional<Interruption> interruption;
  if (how == Follow::own) interruption.emplace();
  std::optional<KeepAlive> keep_alive;
  if (how == Follow::own && lab.is_remote()) keep_alive.emplace(lab, run, [&] { return interruption->happened(); });
  std::string path = "runs/" + percent_encode(run);
  bool cancelled = false;
  std::size_t position = 0;
  for (Seconds heard_at = steady_now(); !view.end;) {
    const bool interrupted = interruption && interruption->happened();
    RunPage page;
    try {
      const KeepAlive::Polling polling(keep_alive ? &*keep_alive : nullptr);
      if (interrupted && !cancelled) lab.call("POST", path + "/cancel");
      cancelled = interrupted;
      page = decode<RunPage>(
          lab.call("GET", fmt::format("{}/events?from={}&wait={:d}", path, position, how != Follow::stored)));
    } catch (const Error& error) {
      if (how == Follow::stored || (how == Follow::watch && view.run.id == 0)) throw;
      const bool is_paused = dynamic_cast<const net::Paused*>(&error) != nullptr;
      if (is_paused) heard_at = steady_now();
      if (!lab.is_remote() || interrupted || error.code() == ExitCode::bad_input ||
          steady_now() > heard_at + wait_for_lost_controller_s) {
        if (interrupted) view.apply(RunCancelled{});
        view.cut_short(error.what());
        return;
      }
      if (terminal != nullptr)
        terminal->update(Progress{.waiting_for = is_paused ? "the controller's database" : "the controller"});
      std::this_thread::sleep_for(redial_pause);
      continue;
    }
    view.run = page.run;
    path = fmt::format("runs/{}", page.run.id);
    for (const std::string& batch : page.batches) apply_batch(batch, view, terminal);
    position += page.batches.size();
    if (terminal != nullptr) terminal->update(page.progress);
    if (how == Follow::stored && page.batches.empty()) return;
    heard_at = steady_now();
  }
}

std::optional<fs::path> save_artifacts(Lab& lab, RunView& view, const std::string& chosen_folder) {
  if (view.artifacts.empty()) return std::nullopt;
  const fs::path results = "muster-results";
  fs::path folder = chosen_folder.empty()
                        ? results / fmt::format("{}-{}", lab.is_remote() ? "remote" : "run", view.run.id)
                        : fs::path(chosen_folder);
  fs::create_directories(folder);
  if (chosen_folder.empty()) write_file(results / ".gitignore", "*\n");

  platform::remove_abandoned_folders(folder);
  const platform::TemporaryFolder downloads(folder);
  const BlobStore blobs(downloads.path());
  std::set<std::string> hashes;
  for (const Artifact& artifact : view.artifacts) hashes.insert(artifact.hash);
  const std::string source = fmt::format("runs/{}/artifacts/fetch", view.run.id);
  const BlobCall fetch = [&](std::string query) {
    return lab.call("POST", source, std::move(query), net::binary_type);
  };
  // A run that was cut short has already waited for its controller.
  const bool may_come_back =
      lab.is_remote() && view.exit_code() != ExitCode::incomplete && view.exit_code() != ExitCode::cancelled;
  download_blobs({hashes.begin(), hashes.end()}, blobs, fetch, may_come_back ? transfer_patience_s : 0);
  const fs::path real_folder = fs::canonical(folder);

  std::set<fs::path> used;
  for (const Artifact& artifact : view.artifacts) {
    if (!is_plain_relative_path(artifact.path)) throw Error("an artifact has a bad name: " + artifact.path);
    TestView* test = artifact.test && *artifact.test < view.tests.size() ? &view.tests[*artifact.test] : nullptr;
    // A path starts with its host's label, which is needed only where two files of one test have the same name.
    const fs::path own = test != nullptr ? folder / folder_name_for(view.title(*test)) : folder;
    fs::path path = own / artifact.path.substr(artifact.path.find('/') + 1);
    if (test == nullptr || !used.insert(path).second) path = own / artifact.path;
    if (fs::is_symlink(path) || !is_within(fs::weakly_canonical(fs::absolute(path)), real_folder)) {
      throw Error(fmt::format("{} leads out of {} through a link", path.string(), folder.string()));
    }
    fs::create_directories(path.parent_path());
    fs::copy_file(blobs.path_of(artifact.hash), path, fs::copy_options::overwrite_existing);
    view.saved_artifacts[artifact.path] = path.string();
    (test != nullptr ? test->artifacts : view.run_artifacts).push_back(fs::absolute(path).string());
  }
  try {
    merge_coverage(view, folder);
  } catch (const std::exception& error) {
    add_missing_output(view, fmt::format("the coverage was not merged: {}", error.what()));
  }
  return folder;
}

std::optional<fs::path> export_artifacts(Lab& lab, RunView& view, const std::string& chosen_folder) {
  const std::size_t known_errors = view.errors().size();
  std::optional<fs::path> folder = save_artifacts(lab, view, chosen_folder);
  if (const std::vector<Problem> errors = view.errors(); errors.size() > known_errors)
    throw Error(errors.back().message);
  return folder;
}

Detail detail_of(const RunOptions& options) {
  if (options.verbose) return Detail::verbose;
  return options.quiet ? Detail::quiet : Detail::normal;
}

ExitCode present(Lab& lab, const std::string& run, Follow how, const RunOptions& options) {
  RunView view;
  Screen screen(stdout);
  Terminal terminal(view, screen, detail_of(options), lab.is_remote());
  follow(lab, run, how, view, how != Follow::stored || options.verbose ? &terminal : nullptr);
  try {
    if (how == Follow::stored && options.artifacts.empty()) {
      name_artifacts(lab, view);
    } else if (const auto folder =
                   (how == Follow::stored ? export_artifacts : save_artifacts)(lab, view, options.artifacts)) {
      view.apply(Problem{Severity::note, "",
                         fmt::format("{} saved in {}", counted(view.artifacts.size(), "artifact"), folder->string())});
    }
  } catch (const std::exception& error) {
    if (how == Follow::stored) throw;
    add_missing_output(view, fmt::format("the artifacts were not saved: {}", error.what()));
  }
  terminal.summarise();
  if (how != Follow::stored) tell_ci_service(view, [&] { return suites_of(lab, view.run.id); });
  if (!view.end) view.cut_short("the run had not ended when this report was written");
  for (const std::string& report : options.reports) write_report(view, report);
  return view.exit_code();
}

}  // namespace muster::cli
