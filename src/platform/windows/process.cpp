#include "platform/process.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "platform/helpers.h"
#include "platform/mishaps.h"
#include "platform/upkeep.h"
#include "platform/windows/process_tree.h"

namespace muster::platform {
namespace {

/// Job Objects leave no need for supervisors, so this is a thread. It cannot act while the whole process is suspended.
class Deadman {
 public:
  static Deadman& instance() {
    static auto* const never_destroyed = new Deadman;  // Its thread runs until the process ends.
    return *never_destroyed;
  }

  void guard(const ProcessTree& tree) {
    change([&] { trees_.insert(&tree); });
  }
  void release(const ProcessTree& tree) {
    change([&] { trees_.erase(&tree); });
  }
  void set(Seconds deadline) {
    change([&] { deadline_ = deadline; });
  }

  std::atomic<bool> has_acted = false;

 private:
  Deadman() {
    std::thread([this] { watch(); }).detach();
  }

  template <class Change>
  void change(Change apply) {
    const std::scoped_lock lock(mutex_);
    apply();
    changed_.notify_one();
  }

  void watch() {
    for (std::unique_lock lock(mutex_);;) {
      const Seconds left_s = deadline_ - steady_now();
      if (left_s <= 0 && !trees_.empty()) {
        has_acted = true;
        for (const ProcessTree* tree : trees_) tree->start_killing();
      }
      changed_.wait_for(lock, std::chrono::duration<Seconds>(left_s > 0 ? std::min(left_s, 60.0) : 60));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<const ProcessTree*> trees_;
  Seconds deadline_ = never;
};

const ProcessTree& tree_of(const Process& process) { return *static_cast<ProcessTree*>(process.end_handle()); }

Owned open_stream(const fs::path& file, DWORD access, DWORD disposition) {
  Owned stream = open_shared(file, access, disposition);
  if (const DWORD error = GetLastError(); !stream) fail("open " + file.string(), error);
  return stream;
}

/// How processes end when their console closes, and when they are started or killed during a shutdown.
bool was_told_to_end(const ExitStatus& status) {
  constexpr DWORD control_c_exit = 0xC000013A;
  constexpr DWORD started_during_logoff = 0xC000026B;
  constexpr DWORD terminated_by_system = 0x40010004;
  const auto code = static_cast<DWORD>(status.signal != 0 ? status.signal : status.code);
  return code == control_c_exit || code == started_during_logoff || code == terminated_by_system;
}

Command writing_to(Command command, const fs::path& log) {
  write_file(log, "");
  command.output = log;
  return command;
}

}  // namespace

Process::Process(const Command& command) : spares_leftovers_(command.spares_leftovers) {
  Launch launch = launch_for(command);
  const auto create = [](const fs::path& file) { return open_stream(file, GENERIC_WRITE, CREATE_ALWAYS); };
  const Owned input = open_stream(command.input.empty() ? "NUL" : command.input, GENERIC_READ, OPEN_EXISTING);
  const Owned output = command.output.empty() ? open_output_pipe(output_) : create(command.output);
  const Owned errors = command.errors.empty() ? Owned() : create(command.errors);
  const ProcessTree::Streams streams{input.get(), output.get(), errors ? errors.get() : output.get()};
  supervisor_ = Handle(ProcessTree::start(std::move(launch), command.directory, streams, true).release());
  id_ = static_cast<int>(GetProcessId(tree_of(*this).object()));
  Deadman::instance().guard(tree_of(*this));
}

Process::~Process() {
  kill();
  if (!leftovers_) return;
  supervisor_ = std::move(leftovers_);
  spares_leftovers_ = false;
  receive_status();
}

Handles Process::handles() const { return {output_.handle(), end_handle()}; }

std::optional<ExitStatus> Process::status() {
  if (!status_ && wait_for_any({end_handle()}, 0)) receive_status();
  return status_;
}

ExitStatus Process::kill() { return status_ ? *status_ : receive_status(); }

ExitStatus Process::receive_status() {
  const ProcessTree& tree = tree_of(*this);
  const bool leaked = wait_for_any({end_handle()}, 0) && tree.has_live_processes();
  if (leaked && spares_leftovers_) {
    status_.emplace(tree.first_status()).leaked = true;
    leftovers_ = std::move(supervisor_);
    return *status_;
  }
  tree.start_killing();
  tree.wait_until_empty();
  status_.emplace(tree.first_status()).leaked = leaked;
  if (was_told_to_end(*status_)) record_mishap(Mishap::outside_kill, describe(*status_));
  Deadman::instance().release(tree);
  supervisor_ = Handle();
  return *status_;
}

bool ask_to_end(const Process& process) {
  return has_console() && GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, static_cast<DWORD>(process.id()));
}

Script::Script(Command command, fs::path log) : log_(std::move(log)), process_(writing_to(std::move(command), log_)) {}

std::optional<ExitStatus> Script::wait(Seconds deadline, NativeHandle stop) {
  wait_for_any({process_.end_handle(), stop}, deadline);
  // Asking the Process would end what the script has left running.
  if (wait_for_any({process_.end_handle()}, 0)) return tree_of(process_).first_status();
  process_.kill();
  return std::nullopt;
}

void become_supervisor_if_asked(int /*argc*/, char** /*argv*/) {}

void dismiss_idle_supervisors() {}

void thaw_supervisors() {}

// A Job Object's processes die with its last handle.
void kill_orphans() {}

void set_deadman(Seconds deadline) { Deadman::instance().set(deadline); }

bool deadman_has_acted() { return Deadman::instance().has_acted; }

void reset_deadman() {
  set_deadman(never);
  Deadman::instance().has_acted = false;
}

}  // namespace muster::platform
