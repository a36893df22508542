#pragma once

// Looking at this machine and its processes, for diagnostics.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster::platform {

/// Facts such as {"Kernel", "Linux 6.1.0"}, in the order in which to show them.
std::vector<std::pair<std::string, std::string>> describe_machine();

/// All but the memory count up from the machine's start.
struct MachineCounters {
  double cpu_busy = 0;
  double cpu_total = 0;
  double memory_used_bytes = 0;
  double disk_read_bytes = 0;
  double disk_written_bytes = 0;
  double network_received_bytes = 0;
  double network_sent_bytes = 0;
};

MachineCounters read_counters();

enum class Runtime : std::uint8_t { native, python, dotnet };

struct FoundProcess {
  int id = 0;
  std::string name;
  Runtime runtime = Runtime::native;
};

/// The processes that have a file below `folder` open, and then those started with `variable` naming a path there.
std::vector<FoundProcess> processes_working_in(const fs::path& folder, const std::string& variable);

/// Whether a process has a living child. True if that cannot be found out.
bool has_children(int process);

/// Makes native programs started with `environment` run a line of shell when they are about to die of a fault. $PPID
/// is then the dying process. Keeps a file in `folder`.
void run_on_crash(const std::string& shell_line, StringMap& environment, const fs::path& folder);

bool has_journal();

/// The plain-text system log, or an empty path.
fs::path system_log_file();

}  // namespace muster::platform
