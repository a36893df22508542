#pragma once

#include <optional>
#include <thread>

#include "agent/stop_signal.h"
#include "platform/process.h"

namespace muster {

/// An X server without a screen, which only those who are given its variables can use.
class VirtualDisplay {
 public:
  /// Keeps files in `folder`. Throws Error.
  VirtualDisplay(const StringMap& environment, const fs::path& folder);
  VirtualDisplay(const VirtualDisplay&) = delete;
  VirtualDisplay& operator=(const VirtualDisplay&) = delete;
  ~VirtualDisplay();

  void add_variables(StringMap& environment) const;

 private:
  fs::path authority_;
  std::string name_;
  std::optional<platform::Process> server_;
};

/// Keeps the screen saver off the desktop that the agent was started on.
class AwakeDesktop {
 public:
  /// Throws InputError if there is no desktop.
  explicit AwakeDesktop(const StringMap& environment);
  AwakeDesktop(const AwakeDesktop&) = delete;
  AwakeDesktop& operator=(const AwakeDesktop&) = delete;
  ~AwakeDesktop() { stop_.raise(); }

 private:
  StopSignal stop_;
  std::jthread nudger_;
};

/// Throws InputError unless virtual displays can be started.
void check_xvfb(const StringMap& environment);

}  // namespace muster
