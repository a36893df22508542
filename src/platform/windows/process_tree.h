#pragma once

#include <array>

#include "platform/process.h"
#include "platform/windows/launch.h"
#include "platform/windows/native.h"

namespace muster::platform {

/// A program in a Job Object, which holds all that it starts. Windows ends them when this object or Muster goes.
/// Waiting for it waits for the first program.
class ProcessTree final : public Resource {
 public:
  /// Standard input, output and error.
  using Streams = std::array<HANDLE, 3>;

  /// Throws Error. Only a program that `is_apart` is spared the console's Ctrl-C.
  static std::unique_ptr<ProcessTree> start(Launch launch, const fs::path& directory, Streams streams, bool is_apart);

  ProcessTree(Owned process, Owned job) : Resource(std::move(process)), job_(std::move(job)) {}

  /// Of the first program, once that has ended.
  ExitStatus first_status() const;
  bool has_live_processes() const;

  /// Any thread may call this.
  void start_killing() const;
  void wait_until_empty() const;

 private:
  Owned job_;
};

bool has_console();

}  // namespace muster::platform
