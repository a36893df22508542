#pragma once

// The kinds of collector that a plan may ask for, and their options.

#include <string>
#include <string_view>

#include "model/plan/plan.h"

namespace muster {

/// Parts the items of an option that is a list.
inline constexpr char option_separator = '\0';

/// Whether a machine runs tests, or is only watched while others do.
enum class MachineUse : bool { testing, watching };

enum class CollectorKind : std::uint8_t {
  system_info,
  counters,
  system_log,
  log,
  stacks,
  screenshot,
  video,
  coverage,
  command
};

/// Throws InputError for an unknown name.
CollectorKind collector_kind(const std::string& name);

Strings collector_names();

/// The folder, among a run's artifacts, of the LCOV files that suites' own collectors wrote.
inline constexpr const char* own_coverage_folder = "own-coverage";

/// Throws InputError unless a machine at `use` can collect this.
void check_collector(const CollectorSettings& settings, MachineUse use);

/// Adds an item to an option. For a command, `text` is a line of shell.
void set_option(CollectorSettings& settings, const std::string& name, const std::string& text);

/// Reads "video" or "log:path=/var/log/shop.log,keep=always". Throws InputError.
CollectorSettings parse_collector(std::string_view text);

/// Whether it collects for each test, and not once for the run.
bool is_per_test(const CollectorSettings& settings, MachineUse use);

/// Whether its files are kept even when nothing failed.
bool is_kept_always(const CollectorSettings& settings, MachineUse use);

/// Whether the option is a command's words.
bool is_command_option(std::string_view name);

std::string option_of(const CollectorSettings& settings, const std::string& name, const std::string& otherwise = {});
Strings list_option_of(const CollectorSettings& settings, const std::string& name);

}  // namespace muster
