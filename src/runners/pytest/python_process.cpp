#include "runners/pytest/python_process.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "platform/files.h"

namespace muster::pytest {
namespace {

/// A keeper needs well under a second; this only guards against one that a test has frozen.
constexpr Seconds keeper_patience_s = 10;

/// Appends the file from `offset` on, and returns the offset of its end.
std::uint64_t read_on(const fs::path& file, std::uint64_t offset, Capture& into) {
  const std::optional<platform::FileStamp> stamp = platform::stamp_of(file.string());
  const std::uint64_t size = stamp ? stamp->size : 0;
  for (; offset < size; offset += platform::Stream::read_size) {
    into.append(read_file_part(file, offset, std::min<std::uint64_t>(size - offset, platform::Stream::read_size)));
  }
  return size;
}

/// Stack dumps are mostly the frames that lead from pytest's start to the test.
std::string without_runner_frames(const std::string& output) {
  if (!contains(output, "(most recent call first)")) return output;
  Strings lines = split(output, '\n');
  std::erase_if(lines, [](const std::string& line) {
    const bool is_frame = line.starts_with("  File \"") && contains(line, "\", line ") && !contains(line, ", in ");
    return is_frame && (contains(line, "/_pytest/") || contains(line, "/pluggy/") || contains(line, "/pytest-shim-") ||
                        contains(line, "runpy"));
  });
  return join(lines, "\n");
}

}  // namespace

PythonProcess::PythonProcess(const Slot& slot)
    : launcher_(slot.launcher), folder_(slot.scratch / ("pytest-" + random_hex(6))), channel_(launcher_.listen()) {
  platform::create_private_folder(folder_);
}

void PythonProcess::spawn(platform::Command command) {
  command.environment["MUSTER_PYTEST_CHANNEL"] = channel_.address();
  command.spares_leftovers = true;
  interpreter_.emplace(launcher_, command);
}

Strings PythonProcess::expect_fork() { return {keeper_.emplace(launcher_.listen()).address(), channel_.address()}; }

std::optional<Message> PythonProcess::next(Job& job) {
  while (true) {
    // Read after the end was seen, so that nothing said before it is lost.
    const bool had_ended = ended_;
    while (std::optional<Message> message = channel_.receive()) {
      if (message->is("note")) {
        job.note(message->text(0));
      } else if (message->is("error")) {
        job.fail(message->text(0), message->text(1));
      } else {
        return message;
      }
    }
    if (had_ended) return std::nullopt;
    if (!poll_status() && !job.wait(handles())) {
      stopped_ = true;
      kill();
    }
  }
}

void PythonProcess::finish(const Strings& order, Job& job) {
  finished_ = true;
  send(order);
  bool session_ended = false;
  while (const std::optional<Message> message = next(job)) session_ended |= message->is("ended");
  if (stopped_) {
    job.fail("pytest was stopped while it was ending its session", take_output());
  } else if (!session_ended || !status_ || !status_->succeeded()) {
    job.fail(fmt::format("pytest {} while it was ending its session", how_it_ended()), take_output());
  } else if (status_->leaked) {
    job.note("pytest tests left processes running, which were killed");
  }
}

std::string PythonProcess::how_it_ended() const {
  return status_ ? platform::describe(*status_) : "was lost with the process that it was forked from";
}

std::string PythonProcess::take_output() {
  output_read_ = read_on(folder_ / "output", output_read_, output_);
  return without_runner_frames(output_.take());
}

std::string PythonProcess::captured_output() const {
  Capture captured;
  for (const char* stream : {"stdout", "stderr"}) read_on(folder_ / stream, 0, captured);
  return captured.take();
}

bool PythonProcess::poll_status() {
  if (ended_) return true;
  if (interpreter_) {
    status_ = interpreter_->process.status();
    std::string printed;
    interpreter_->process.output().read(printed);
    output_.append(printed);
    ended_ = status_.has_value();
  } else if (keeper_) {
    if (const std::optional<Message> exited = keeper_->receive()) {
      status_ = {static_cast<int>(exited->number(0)), static_cast<int>(exited->number(1)), exited->number(2) != 0};
    }
    ended_ = status_ || keeper_->is_closed();
  }
  return ended_;
}

void PythonProcess::kill() {
  if (poll_status()) return;
  if (interpreter_) {
    status_ = interpreter_->process.kill();
  } else if (keeper_ && keeper_->is_connected()) {
    keeper_->send({"stop"});
    platform::Handles keeper;
    keeper_->add_handles(keeper);
    const Seconds deadline = steady_now() + keeper_patience_s;
    while (!poll_status() && platform::wait_for_any(keeper, deadline)) continue;
  }
  ended_ = true;
}

platform::Handles PythonProcess::handles() const {
  platform::Handles handles = interpreter_ ? interpreter_->process.handles() : platform::Handles();
  channel_.add_handles(handles);
  if (keeper_) keeper_->add_handles(handles);
  return handles;
}

}  // namespace muster::pytest
