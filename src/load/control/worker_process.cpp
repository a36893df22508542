#include "load/control/worker_process.h"

#include <fmt/core.h>

#include <charconv>

#include "platform/system.h"
#include "protocol/codec.h"

namespace muster::load {
namespace {

// With no word from the controller for this long the load stops, since nobody could stop it otherwise.
constexpr Seconds lease_s = 6;

// A worker that is told to stop has this long to take its addresses off the adapter and close its test hosts.
constexpr Seconds time_to_stop_s = 5;

/// Takes the first whole "SIZE\nBYTES" off `received`.
std::optional<News> take_news(std::string& received) {
  const std::size_t line = received.find('\n');
  if (line == std::string::npos) return std::nullopt;
  std::size_t size = 0;
  std::from_chars(received.data(), received.data() + line, size);
  if (received.size() - line - 1 < size) return std::nullopt;
  auto news = decode<News>(std::string_view(received).substr(line + 1, size));
  received.erase(0, line + 1 + size);
  return news;
}

}  // namespace

WorkerProcess::WorkerProcess(RunId run, Assignment assignment, RunContext& context, std::function<void()> done)
    : run_(run), context_(context), thread_([this, assignment = std::move(assignment), done = std::move(done)] {
        work(assignment);
        done();
      }) {}

void WorkerProcess::steer(const Steering& steering) {
  const std::scoped_lock lock(mutex_);
  unwritten_ = WorkerControl{steering, steady_now() + lease_s};
  steered_->raise();
}

void WorkerProcess::write_control(const fs::path& folder) {
  std::optional<WorkerControl> control;
  {
    const std::scoped_lock lock(mutex_);
    control.swap(unwritten_);
    if (!control) return;
    steered_.emplace();
  }
  write_file(folder / "control.new", encode(*control));
  fs::rename(folder / "control.new", folder / control_file);
}

WorkerJob WorkerProcess::make_job(Assignment assignment, const fs::path& folder) {
  const Plan& plan = context_.run().plan;
  WorkerJob job{.plan = *plan.load,
                .assignment = std::move(assignment),
                .shipped_roots = plan.shipped_roots,
                .cache = (context_.agent_context().folder / "cache").string(),
                .scratch = folder.string()};
  for (std::uint32_t index = 0; index < plan.suites.size(); ++index) {
    const LiveSuite& live = context_.live_suite({.suite = index});
    job.suites.push_back({live.suite, live.environment});
  }
  job.workspace = context_.workspace().string();
  return job;
}

void WorkerProcess::follow(platform::Process& worker, const fs::path& folder) {
  std::string received;
  for (Seconds kill_at = never; steady_now() < kill_at;) {
    platform::Handles handles = worker.handles();
    handles.push_back(steered_->handle());
    if (kill_at != never) {
      platform::wait_for_any(handles, kill_at);
    } else if (!context_.abort_signal().wait(handles, never)) {
      steer({.stop = true});
      kill_at = steady_now() + time_to_stop_s;
    }
    write_control(folder);
    const std::optional<platform::ExitStatus> status = worker.status();
    while (worker.output().read(received) > 0) continue;
    while (std::optional<News> news = take_news(received)) context_.outbox().send_now(LoadNews{run_, std::move(*news)});
    if (status && status->succeeded()) return;
    if (status)
      throw Error(std::string(
          trim(fmt::format("its worker {} {}", describe(*status), read_file_part(folder / "errors", 0, 2000)))));
  }
}

void WorkerProcess::work(Assignment assignment) {
  News last{.ended = true};
  try {
    const platform::TemporaryFolder folder;
    write_file(folder.path() / job_file, encode(make_job(std::move(assignment), folder.path())));
    platform::Process worker({.arguments = {platform::own_program(), "load-worker", folder.path().string()},
                              .environment = context_.agent_context().environment,
                              .errors = folder.path() / "errors"});
    follow(worker, folder.path());
  } catch (const std::exception& error) {
    last.failure = error.what();
  }
  context_.outbox().send_now(LoadNews{run_, last});
}

}  // namespace muster::load
