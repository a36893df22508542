#include "platform/inspection.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "platform/system.h"
#include "platform/windows/native.h"

// clang-format off
#include <ws2tcpip.h>
#include <iphlpapi.h>
#include <tlhelp32.h>
#include <winioctl.h>
// clang-format on

namespace muster::platform {
namespace {

constexpr double gibibyte = 1U << 30U;
constexpr int most_disks = 16;

std::string registry_text(const wchar_t* key, const wchar_t* name) {
  std::array<wchar_t, 256> text{};
  DWORD size = sizeof text;
  const bool found = RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, nullptr, text.data(), &size) == 0;
  return found ? std::string(trim(narrow(text.data()))) : "";
}

double memory_available_bytes() {
  MEMORYSTATUSEX memory{sizeof memory};
  GlobalMemoryStatusEx(&memory);
  return static_cast<double>(memory.ullAvailPhys);
}

double ticks_of(FILETIME time) {
  return static_cast<double>(std::uint64_t{time.dwHighDateTime} << 32U | time.dwLowDateTime);
}

void add_disks(MachineCounters& counters) {
  for (int number = 0; number < most_disks; ++number) {
    const Owned disk = open_shared(fmt::format(R"(\\.\PhysicalDrive{})", number), 0);
    DISK_PERFORMANCE done{};
    DWORD size = 0;
    if (!disk || !DeviceIoControl(disk.get(), IOCTL_DISK_PERFORMANCE, nullptr, 0, &done, sizeof done, &size, nullptr))
      continue;
    counters.disk_read_bytes += static_cast<double>(done.BytesRead.QuadPart);
    counters.disk_written_bytes += static_cast<double>(done.BytesWritten.QuadPart);
  }
}

void add_network(MachineCounters& counters) {
  MIB_IF_TABLE2* table = nullptr;
  if (GetIfTable2(&table) != NO_ERROR) return;
  for (const MIB_IF_ROW2& adapter : std::span(&table->Table[0], table->NumEntries)) {
    // Filters and virtual adapters would count the same bytes again.
    if (!adapter.InterfaceAndOperStatusFlags.HardwareInterface || adapter.InterfaceAndOperStatusFlags.FilterInterface)
      continue;
    counters.network_received_bytes += static_cast<double>(adapter.InOctets);
    counters.network_sent_bytes += static_cast<double>(adapter.OutOctets);
  }
  FreeMibTable(table);
}

[[noreturn]] void refuse_stacks() { throw Error("stacks cannot be collected on Windows"); }

}  // namespace

std::vector<std::pair<std::string, std::string>> describe_machine() {
  const auto about_windows = [](const wchar_t* name) {
    return registry_text(LR"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)", name);
  };
  return {{"Host", host_name()},
          {"System", about_windows(L"ProductName")},
          {"Kernel", fmt::format("Windows NT, build {} {}", about_windows(L"CurrentBuildNumber"), architecture())},
          {"Processor", registry_text(LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", L"ProcessorNameString")},
          {"Cores", std::to_string(usable_cpus())},
          {"Memory", fmt::format("{:.1f} GiB, {:.1f} GiB available", static_cast<double>(memory_bytes()) / gibibyte,
                                 memory_available_bytes() / gibibyte)},
          {"Up for", format_duration(static_cast<double>(GetTickCount64()) / 1000)},
          {"User", user_name()}};
}

MachineCounters read_counters() {
  FILETIME idle{};
  FILETIME kernel_and_idle{};
  FILETIME user{};
  GetSystemTimes(&idle, &kernel_and_idle, &user);
  MachineCounters counters;
  counters.cpu_total = ticks_of(kernel_and_idle) + ticks_of(user);
  counters.cpu_busy = counters.cpu_total - ticks_of(idle);
  counters.memory_used_bytes = static_cast<double>(memory_bytes()) - memory_available_bytes();
  add_disks(counters);
  add_network(counters);
  return counters;
}

std::vector<FoundProcess> processes_working_in(const fs::path&, const std::string&) { refuse_stacks(); }

bool has_children(int process) {
  const HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  if (snapshot == INVALID_HANDLE_VALUE) return true;
  PROCESSENTRY32W entry{};
  entry.dwSize = sizeof entry;
  bool found = false;
  for (BOOL more = Process32FirstW(snapshot, &entry); more != FALSE && !found;
       more = Process32NextW(snapshot, &entry)) {
    // A console program may be the parent of its console.
    found = entry.th32ParentProcessID == static_cast<DWORD>(process) && _wcsicmp(entry.szExeFile, L"conhost.exe") != 0;
  }
  CloseHandle(snapshot);
  return found;
}

void run_on_crash(const std::string&, StringMap&, const fs::path&) { refuse_stacks(); }

bool has_journal() { return false; }

fs::path system_log_file() { return {}; }

}  // namespace muster::platform
