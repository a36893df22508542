#include "platform/system.h"

#include <io.h>

#include <algorithm>
#include <array>

#include "platform/desktop_browser.h"
#include "platform/mishaps.h"
#include "platform/windows/native.h"

// clang-format off
#include <shellapi.h>
// clang-format on

namespace muster::platform {
namespace {

constexpr std::size_t longest_text = 32'768;

}  // namespace

// Windows compares names without case, so they are given one spelling.
StringMap environment() {
  StringMap variables;
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  for (const wchar_t* entry = block.get(); *entry != L'\0'; entry += std::wcslen(entry) + 1) {
    const std::string text = narrow(entry);
    const std::size_t equals = text.find('=');
    if (equals != 0 && equals != std::string::npos) variables[upper(text.substr(0, equals))] = text.substr(equals + 1);
  }
  return variables;
}

std::optional<std::string> variable(const std::string& name) {
  std::wstring value(longest_text, L'\0');
  value.resize(GetEnvironmentVariableW(wide(name).c_str(), value.data(), value.size()));
  return value.empty() ? std::nullopt : std::optional(narrow(value));
}

std::string host_name() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size);
  return narrow(name.data());
}

std::string user_name() {
  std::array<wchar_t, 257> name{};
  DWORD size = name.size();
  GetUserNameW(name.data(), &size);
  return narrow(name.data());
}

int process_id() { return static_cast<int>(GetCurrentProcessId()); }

std::string os_name() { return "windows"; }

// As Linux spells them, so that one requirement serves both.
std::string architecture() {
  USHORT emulated = 0;
  USHORT native = 0;
  IsWow64Process2(GetCurrentProcess(), &emulated, &native);
  return native == IMAGE_FILE_MACHINE_ARM64 ? "aarch64" : "x86_64";
}

unsigned usable_cpus() { return std::max<unsigned>(1, GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)); }

std::uint64_t memory_bytes() {
  MEMORYSTATUSEX memory{sizeof memory};
  GlobalMemoryStatusEx(&memory);
  return memory.ullTotalPhys;
}

fs::path muster_home() {
  if (const auto home = variable("MUSTER_HOME")) return fs::absolute(*home);
  if (const auto data = variable("LOCALAPPDATA")) return fs::path(*data) / "Muster";
  throw InputError("there is no home folder for Muster's history", "set MUSTER_HOME");
}

std::optional<unsigned> terminal_width(std::FILE* stream) {
  auto* console = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (!GetConsoleMode(console, &mode) || !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) ||
      !GetConsoleScreenBufferInfo(console, &screen)) {
    return std::nullopt;
  }
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

void keep_display_on() { SetThreadExecutionState(ES_CONTINUOUS | ES_DISPLAY_REQUIRED | ES_SYSTEM_REQUIRED); }

void raise_open_file_limit() {
  constexpr int most_that_msvcrt_allows = 2048;
  _setmaxstdio(most_that_msvcrt_allows);
}

// Processes are held by handles, of which there may be millions.
std::uint64_t open_file_limit() { return std::uint64_t{1} << 24U; }

std::uint64_t process_limit() { return open_file_limit(); }

bool is_short_of_descriptors() { return false; }

// Windows ends a service's processes only after the service has stopped.
bool is_terminating() { return false; }

// The heap does that by itself.
void release_free_memory() {}

std::string own_program() {
  std::wstring path(longest_text, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), path.size()));
  return narrow(path);
}

void open_in_browser(const std::string& url) {
  const std::optional<std::string> token = variable("MUSTER_TOKEN");
  SetEnvironmentVariableW(L"MUSTER_TOKEN", nullptr);
  // If this fails, the link that was printed still works.
  ShellExecuteW(nullptr, L"open", wide(url).c_str(), nullptr, nullptr, SW_SHOWNORMAL);
  if (token) SetEnvironmentVariableW(L"MUSTER_TOKEN", wide(*token).c_str());
}

}  // namespace muster::platform
