#include "platform/windows/service_host.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>
#include <sys/stat.h>

#include <array>

#include "platform/services.h"
#include "platform/windows/native.h"

namespace muster::platform {
namespace {

// Clean-up scripts may take a while.
constexpr DWORD time_to_stop_ms = 5 * 60 * 1000;
constexpr std::uintmax_t longest_log_bytes = 10'000'000;

// Windows passes nothing to the functions that it calls.
struct {
  std::string name;
  std::function<ExitCode()> program;
  std::function<void()> stop;
  SERVICE_STATUS_HANDLE manager = nullptr;
  ExitCode code = ExitCode::passed;
} hosted;

void report_state(DWORD state, ExitCode code = ExitCode::passed) {
  SERVICE_STATUS status{
      .dwServiceType = SERVICE_WIN32_OWN_PROCESS,
      .dwCurrentState = state,
      .dwControlsAccepted = state == SERVICE_RUNNING ? DWORD{SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN} : 0,
      .dwWin32ExitCode = code == ExitCode::passed ? 0 : DWORD{ERROR_SERVICE_SPECIFIC_ERROR},
      .dwServiceSpecificExitCode = static_cast<DWORD>(code),
      .dwWaitHint = state == SERVICE_STOP_PENDING ? time_to_stop_ms : 0};
  SetServiceStatus(hosted.manager, &status);
}

void WINAPI on_control(DWORD control) {
  if (control != SERVICE_CONTROL_STOP && control != SERVICE_CONTROL_SHUTDOWN) return;
  report_state(SERVICE_STOP_PENDING);
  hosted.stop();
}

void print_to_log(const fs::path& log) {
  std::error_code none;
  if (fs::file_size(log, none) > longest_log_bytes && !none) fs::rename(log, fs::path(log).concat(".old"), none);
  // A service's streams have no descriptors, and not every freopen takes such a stream.
  stdout->_file = stderr->_file = _wopen(log.c_str(), _O_WRONLY | _O_CREAT | _O_APPEND | _O_BINARY, _S_IWRITE);
}

void load_variables(const fs::path& file) {
  for (const std::string& line : split(fs::exists(file) ? read_file(file) : "", '\n')) {
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    SetEnvironmentVariableW(wide(line.substr(0, equals)).c_str(), wide(trim(line.substr(equals + 1))).c_str());
  }
}

void WINAPI service_main(DWORD /*count*/, wchar_t** /*arguments*/) {
  hosted.manager = RegisterServiceCtrlHandlerW(wide(hosted.name).c_str(), on_control);
  report_state(SERVICE_RUNNING);
  try {
    const fs::path data = Services::data_folder(hosted.name);
    print_to_log(data / service_log_file);
    fs::current_path(data);
    load_variables(data / service_variables_file);
    hosted.code = hosted.program();
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    hosted.code = ExitCode::bad_input;
  }
  // A bad token or option is not cured by trying again. Any other failure goes unreported, and so is restarted.
  if (hosted.code != ExitCode::passed && hosted.code != ExitCode::bad_input) _exit(static_cast<int>(hosted.code));
  report_service_stopped(hosted.code);
}

}  // namespace

ExitCode run_as_service(const std::string& name, std::function<ExitCode()> program, std::function<void()> stop) {
  hosted = {name, std::move(program), std::move(stop)};
  std::wstring wide_name = wide(name);
  const std::array<SERVICE_TABLE_ENTRYW, 2> services{{{wide_name.data(), service_main}, {}}};
  if (StartServiceCtrlDispatcherW(services.data())) return hosted.code;
  fmt::print(stderr, "error: only Windows' service manager can use {}\n", service_argument);
  return ExitCode::bad_input;
}

void report_service_stopped(ExitCode code) {
  if (is_service()) report_state(SERVICE_STOPPED, code);
}

bool is_service() { return hosted.manager != nullptr; }

}  // namespace muster::platform
