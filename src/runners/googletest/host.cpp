#include <fmt/core.h>

#include <list>

#include "platform/conventions.h"
#include "platform/fork_servers.h"
#include "runners/follow.h"
#include "runners/googletest/googletest.h"
#include "runners/googletest/printed_transcript.h"
#include "runners/googletest/transcript.h"
#include "runners/sanitizer_watch.h"

namespace muster {
namespace {

// Waking for each line would cost more than the quickest tests do, so a busy program is left to fill its pipe a while.
constexpr Seconds busy_pause_s = 0.001;
constexpr std::size_t small_read = 4096;

// Windows allows a command 32,767 characters, and Linux an argument 128 KiB.
constexpr std::size_t longest_filter_argument = platform::is_windows ? 16'000 : 100'000;

/// GoogleTest's result socket. A death test that starts the program afresh dials it too, and must get through.
class EventSocket {
 public:
  explicit EventSocket(Launcher& launcher) : listener_(launcher.listen()) {}

  std::uint16_t port() const { return listener_.port(); }

  void add_handles(platform::Handles& handles) const {
    handles.push_back(listener_.handle());
    for (const platform::Stream& stream : streams_) handles.push_back(stream.handle());
  }

  /// Reads all that has arrived.
  void read(std::string& events) {
    while (std::optional<platform::Stream> stream = listener_.accept()) streams_.push_back(std::move(*stream));
    if (streams_.empty()) return;
    while (streams_.front().read(events) == platform::Stream::read_size) {
    }
    std::string ignored;
    for (auto other = std::next(streams_.begin()); other != streams_.end();) {
      other->read(ignored);
      other = other->is_open() ? std::next(other) : streams_.erase(other);
    }
  }

 private:
  platform::Listener listener_;
  std::list<platform::Stream> streams_;
};

void note_leaks(Batch& batch, const std::vector<std::size_t>& indexes, const platform::ExitStatus& status) {
  if (!status.leaked) return;
  batch.note(fmt::format("{} leaked processes, which were killed",
                         indexes.size() == 1 ? batch.test(indexes.front()).name : "a test"));
}

class GoogleTestHost final : public Host {
 public:
  GoogleTestHost(platform::Command program, const Slot& slot)
      : program_(std::move(program)),
        launcher_(slot.launcher),
        fork_servers_(slot.scratch, slot.may_fork),
        flags_(slot.scratch / "flags"),
        report_(slot.scratch / "report.json") {
    program_.environment.erase("GTEST_BRIEF");
    for (const char* name : googletest_interfering_variables) program_.environment.erase(name);
  }

  // GoogleTest copies its whole filter for each test, so a batch's cost grows with the square of its size.
  std::size_t most_tests_in_a_process() const override { return 12'000; }

  HostEnd run(Batch& batch) override {
    const std::vector<std::size_t> indexes = batch.take_all();
    if (indexes.empty()) return {};
    return platform::is_windows ? run_without_socket(batch, indexes) : run_with_socket(batch, indexes);
  }

 private:
  HostEnd run_without_socket(Batch& batch, const std::vector<std::size_t>& indexes) {
    const platform::Command command = command_for(batch, indexes, {});
    googletest::PrintedTranscript transcript(batch, indexes);
    SanitizerWatch sanitizers(program_);
    platform::Process process = launcher_.start(command);
    const bool ended = follow(process, batch, [&](std::string_view bytes) {
      transcript.add(bytes);
      sanitizers.add(bytes);
    });
    return conclude(batch, indexes, transcript, process, sanitizers, !ended);
  }

  HostEnd run_with_socket(Batch& batch, const std::vector<std::size_t>& indexes) {
    EventSocket socket(launcher_);
    const platform::Command command =
        command_for(batch, indexes, {fmt::format("--gtest_stream_result_to=127.0.0.1:{}", socket.port())});
    googletest::Transcript transcript(batch, indexes);
    SanitizerWatch sanitizers(program_);
    platform::Process process = launcher_.start(command);
    const auto read_output = [&] {
      std::string& output = transcript.output();
      const std::size_t size = process.output().read(output);
      sanitizers.add(std::string_view(output).substr(output.size() - size));
      return size;
    };
    while (!process.status()) {
      platform::Handles handles = process.handles();
      socket.add_handles(handles);
      if (!batch.wait(handles)) break;
      socket.read(transcript.events());
      const std::size_t printed = read_output();
      transcript.advance();
      if (indexes.size() > 1 && printed < small_read && !batch.wait({process.end_handle()}, busy_pause_s)) break;
    }
    const bool stopped = !process.status();
    process.kill();
    socket.read(transcript.events());
    while (read_output() > 0) {
    }
    return conclude(batch, indexes, transcript, process, sanitizers, stopped);
  }

  HostEnd conclude(Batch& batch, const std::vector<std::size_t>& indexes, auto& transcript, platform::Process& process,
                   SanitizerWatch& sanitizers, bool stopped) {
    const platform::ExitStatus status = process.kill();
    note_leaks(batch, indexes, status);
    const bool explained = !status.succeeded() && sanitizers.report(batch, process.id());
    return transcript.finish({status, stopped, explained}, report_);
  }

  /// Muster's flags come last, so that they win.
  platform::Command command_for(Batch& batch, const std::vector<std::size_t>& indexes, Strings flags) {
    std::string filter = "--gtest_filter=";
    for (const std::size_t index : indexes)
      filter += googletest::filter_pattern(googletest::case_name(batch.test(index))) + ':';
    filter.pop_back();
    const bool needs_file = filter.size() > longest_filter_argument;
    flags.insert(flags.end(), {std::move(filter), "--gtest_output=json:" + report_.string(), "--gtest_color=no"});
    if (needs_file) flags = {in_file(flag_file_option(batch), flags)};
    // New files: replacing a file's content makes some file systems write it to disk at once.
    fs::remove(report_);
    platform::Command command = program_;
    command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
    fork_servers_.offer(command);
    return command;
  }

  std::string in_file(const std::string& option, const Strings& flags) const {
    fs::remove(flags_);
    write_file(flags_, join(flags, "\n") + '\n');
    return option + flags_.string();
  }

  /// Built with Abseil, GoogleTest refuses or ignores its own option, and reads Abseil's.
  const std::string& flag_file_option(Job& job) {
    if (!flag_file_option_.empty()) return flag_file_option_;
    const std::string abseils = "--flagfile=";
    platform::Command listing = program_;
    listing.arguments.insert(listing.arguments.end(), {"--gtest_list_tests", "--gtest_filter=-*",
                                                       in_file(abseils, {"--gtest_output=json:" + report_.string()})});
    fs::remove(report_);
    run_in_job(launcher_, listing, job);
    return flag_file_option_ = fs::exists(report_) ? abseils : "--gtest_flagfile=";
  }

  platform::Command program_;
  Launcher& launcher_;
  platform::ForkServers fork_servers_;
  fs::path flags_;
  fs::path report_;
  std::string flag_file_option_;
};

}  // namespace

std::unique_ptr<Host> googletest_host(platform::Command program, const Slot& slot) {
  return std::make_unique<GoogleTestHost>(std::move(program), slot);
}

}  // namespace muster
