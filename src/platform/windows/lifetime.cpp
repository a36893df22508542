// How this program starts, is interrupted and restarts.

#include <fcntl.h>
#include <io.h>

#include <mutex>

#include "platform/system.h"
#include "platform/windows/process_tree.h"
#include "platform/windows/service_host.h"

// clang-format off
#include <shellapi.h>
#include <winternl.h>
// clang-format on

namespace muster::platform {
namespace {

// A process cannot replace itself. So the first stays behind, and starts another whenever one exits with this status.
constexpr int restart_status = 75;
constexpr const char* restarted_variable = "MUSTER_RESTARTED";
bool was_restarted = false;

UINT original_code_page = 0;

struct Interrupts {
  std::mutex mutex;
  std::function<void()> handler;
};

Interrupts& interrupts() {
  static auto* const never_destroyed = new Interrupts;  // Windows may call on it until the process ends.
  return *never_destroyed;
}

void restore_console() {
  if (original_code_page != 0) SetConsoleOutputCP(original_code_page);
}

void on_interrupt() {
  const std::scoped_lock lock(interrupts().mutex);
  if (interrupts().handler) {
    interrupts().handler();
    return;
  }
  restore_console();
  report_service_stopped(ExitCode::passed);
  _exit(static_cast<int>(ExitCode::cancelled));
}

BOOL WINAPI on_console_event(DWORD event) {
  if (is_service()) return TRUE;  // It hears of a shutdown from its manager, and outlasts any log-off.
  on_interrupt();
  // When its window closes, the process lives only until this returns.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

/// The manifest asks for them too, but that counts only where an administrator has set LongPathsEnabled. This flag of
/// the process is undocumented; Go's runtime sets it as well.
void allow_long_paths() {
  constexpr std::size_t flags_offset = 3;
  constexpr BYTE is_long_path_aware = 0x80;
  reinterpret_cast<BYTE*>(NtCurrentTeb()->ProcessEnvironmentBlock)[flags_offset] |= is_long_path_aware;
}

Strings own_arguments() {
  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  Strings arguments;
  arguments.reserve(count);
  for (int index = 0; index < count; ++index) arguments.push_back(narrow(words[index]));
  LocalFree(words);
  return arguments;
}

}  // namespace

void prepare_process() {
  allow_long_paths();
  // Tests inherit this, so that a crash or a missing DLL opens no dialog.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  WSADATA sockets;
  WSAStartup(MAKEWORD(2, 2), &sockets);
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  original_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  static_cast<void>(std::atexit(restore_console));
  SetConsoleCtrlHandler(on_console_event, TRUE);
  was_restarted = variable(restarted_variable).has_value();
  SetEnvironmentVariableW(wide(restarted_variable).c_str(), nullptr);
}

void set_interrupt_handler(std::function<void()> handler) {
  const std::scoped_lock lock(interrupts().mutex);
  interrupts().handler = std::move(handler);
}

int run_main(int /*argc*/, char** /*argv*/, ExitCode (*program)(const Strings&)) {
  Strings arguments = own_arguments();
  if (arguments.size() < 3 || arguments[1] != service_argument) return static_cast<int>(program(arguments));
  const std::string name = arguments[2];
  arguments.erase(arguments.begin() + 1, arguments.begin() + 3);
  return static_cast<int>(run_as_service(name, [&] { return program(arguments); }, on_interrupt));
}

void restart_program(const Strings& arguments) {
  if (was_restarted || is_service()) _exit(restart_status);
  Command again{.arguments = arguments, .environment = environment()};
  again.arguments.front() = own_program();
  again.environment[restarted_variable] = "1";
  set_interrupt_handler([] {});  // The new process shares the console, and hears of them itself.
  const ProcessTree::Streams streams{GetStdHandle(STD_INPUT_HANDLE), GetStdHandle(STD_OUTPUT_HANDLE),
                                     GetStdHandle(STD_ERROR_HANDLE)};
  ExitStatus status{.code = restart_status};
  while (status.code == restart_status) {
    const std::unique_ptr<ProcessTree> successor = ProcessTree::start(launch_for(again), {}, streams, false);
    wait_for_any({successor.get()}, never);
    status = successor->first_status();
  }
  restore_console();
  _exit(status.signal != 0 ? status.signal : status.code);
}

}  // namespace muster::platform
