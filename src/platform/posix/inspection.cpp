#include "platform/inspection.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/time.h"
#include "platform/system.h"

// The build puts the library that crash_hook.cc makes into this file.
asm(R"(.pushsection .rodata
muster_crash_hook_begin: .incbin "crash_hook.so"
muster_crash_hook_end:
.popsection)");
extern "C" [[gnu::visibility("hidden")]] const char muster_crash_hook_begin[], muster_crash_hook_end[];

namespace muster::platform {
namespace {

constexpr double sector_bytes = 512;
constexpr double gibibyte = 1U << 30U;

/// A process may go at any moment, and a container may hide any of these files.
std::string read_if_possible(const fs::path& path) {
  try {
    return read_file(path);
  } catch (const Error&) {
    return {};
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone); !gone && entry != fs::directory_iterator(); entry.increment(gone)) {
    entries.push_back(entry->path());
  }
  return entries;
}

/// What follows `key` and its ":" or "=" on the first line that starts with it.
std::string value_after(const std::string& text, const std::string& key) {
  const std::size_t line = ("\n" + text).find("\n" + key);
  if (line == std::string::npos) return {};
  const std::size_t start = std::min(text.find_first_not_of(":= \t", line + key.size()), text.size());
  return text.substr(start, text.find('\n', start) - start);
}

/// The first `count` numbers of `text`, filled up with zeros.
std::vector<double> numbers_in(const std::string& text, std::size_t count) {
  std::vector<double> numbers(count);
  std::istringstream stream(text);
  for (double& number : numbers) stream >> number;
  return numbers;
}

double memory_available_bytes() {
  return numbers_in(value_after(read_if_possible("/proc/meminfo"), "MemAvailable"), 1)[0] * 1024;
}

void add_disks(MachineCounters& counters) {
  // Partitions, and devices built on other devices, would count the same bytes again.
  static const std::vector<fs::path> disks = [] {
    std::vector<fs::path> devices = entries_of("/sys/block");
    std::erase_if(devices, [](const fs::path& device) { return !fs::exists(device / "device"); });
    return devices;
  }();
  for (const fs::path& disk : disks) {
    const std::vector<double> fields = numbers_in(read_if_possible(disk / "stat"), 7);
    counters.disk_read_bytes += fields[2] * sector_bytes;
    counters.disk_written_bytes += fields[6] * sector_bytes;
  }
}

void add_network(MachineCounters& counters) {
  for (const std::string& line : split(read_if_possible("/proc/net/dev"), '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos || trim(line).starts_with("lo:")) continue;
    const std::vector<double> fields = numbers_in(line.substr(colon + 1), 9);
    counters.network_received_bytes += fields[0];
    counters.network_sent_bytes += fields[8];
  }
}

bool has_file_open_in(const fs::path& process, const fs::path& folder) {
  return std::ranges::any_of(entries_of(process / "fd"), [&](const fs::path& descriptor) {
    std::error_code closed;
    return is_within(fs::read_symlink(descriptor, closed), folder);
  });
}

FoundProcess identify(const fs::path& process, int id) {
  FoundProcess found{id, std::string(trim(read_if_possible(process / "comm")))};
  std::error_code gone;
  if (fs::read_symlink(process / "exe", gone).filename().string().starts_with("python")) {
    found.runtime = Runtime::python;
  } else if (contains(read_if_possible(process / "maps"), "/libcoreclr.so")) {
    found.runtime = Runtime::dotnet;
  }
  return found;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> describe_machine() {
  utsname names{};
  uname(&names);
  const std::vector<double> load = numbers_in(read_if_possible("/proc/loadavg"), 3);
  return {{"Host", host_name()},
          {"System", replace_all(value_after(read_if_possible("/etc/os-release"), "PRETTY_NAME"), "\"", "")},
          {"Kernel", fmt::format("{} {} {}", names.sysname, names.release, names.machine)},
          {"Processor", value_after(read_if_possible("/proc/cpuinfo"), "model name")},
          {"Cores", std::to_string(usable_cpus())},
          {"Memory", fmt::format("{:.1f} GiB, {:.1f} GiB available", static_cast<double>(memory_bytes()) / gibibyte,
                                 memory_available_bytes() / gibibyte)},
          {"Load", fmt::format("{:.2f} {:.2f} {:.2f}", load[0], load[1], load[2])},
          {"Up for", format_duration(numbers_in(read_if_possible("/proc/uptime"), 1)[0])},
          {"User", user_name()}};
}

MachineCounters read_counters() {
  MachineCounters counters;
  const std::vector<double> ticks = numbers_in(value_after(read_file_part("/proc/stat", 0, 256), "cpu "), 8);
  for (const double spent : ticks) counters.cpu_total += spent;
  counters.cpu_busy = counters.cpu_total - ticks[3] - ticks[4];  // Less idle, and waiting for a disk.
  counters.memory_used_bytes = static_cast<double>(memory_bytes()) - memory_available_bytes();
  add_disks(counters);
  add_network(counters);
  return counters;
}

std::vector<FoundProcess> processes_working_in(const fs::path& folder, const std::string& variable) {
  const std::string assignment = fmt::format("{}={}/", variable, folder.string());
  const fs::path real_folder = fs::weakly_canonical(folder);
  std::vector<FoundProcess> with_files;
  std::vector<FoundProcess> with_variable;
  for (const fs::path& process : entries_of("/proc")) {
    const auto id = static_cast<int>(parse_number(process.filename().string()).value_or(0));
    if (id == 0 || id == process_id()) continue;
    // Only descendants of a test host have the variable at all, and strangers are not looked into further.
    const std::string variables = read_if_possible(process / "environ");
    if (!contains(variables, fmt::format("{}={}/", variable, folder.parent_path().string()))) continue;
    if (has_file_open_in(process, real_folder)) {
      with_files.push_back(identify(process, id));
    } else if (contains(variables, assignment)) {
      with_variable.push_back(identify(process, id));
    }
  }
  with_files.insert(with_files.end(), with_variable.begin(), with_variable.end());
  return with_files;
}

bool has_children(int process) {
  const std::string parent = fmt::format("\nPPid:\t{}\n", process);
  if (read_if_possible(fs::path("/proc") / std::to_string(process) / "status").empty()) return true;
  return std::ranges::any_of(entries_of("/proc"), [&](const fs::path& other) {
    const std::string status = read_if_possible(other / "status");
    return contains(status, parent) && !contains(status, "\nState:\tZ");
  });
}

void run_on_crash(const std::string& shell_line, StringMap& environment, const fs::path& folder) {
  const fs::path library = folder / "muster-crash-hook.so";
  if (library.string().find_first_of(" :") != std::string::npos) {
    throw Error("a library cannot be preloaded from " + folder.string());
  }
  write_file(library, {muster_crash_hook_begin, muster_crash_hook_end});
  const auto append = [&](const char* name, const std::string& item) {
    environment[name] += (environment[name].empty() ? "" : ":") + item;
  };
  append("LD_PRELOAD", library.string());
  append("ASAN_OPTIONS", "verify_asan_link_order=0");  // It otherwise refuses to start behind any preloaded library.
  environment["MUSTER_ON_CRASH"] = "unset LD_PRELOAD; " + shell_line;
}

bool has_journal() { return !entries_of("/run/log/journal").empty() || !entries_of("/var/log/journal").empty(); }

fs::path system_log_file() {
  for (const char* file : {"/var/log/syslog", "/var/log/messages"}) {
    if (fs::exists(file)) return file;
  }
  return {};
}

}  // namespace muster::platform
