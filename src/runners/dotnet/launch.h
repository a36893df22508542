#pragma once

#include <cstdint>
#include <string>

#include "model/plan.h"
#include "platform/process.h"
#include "runners/dotnet/build/run_settings.h"
#include "runners/dotnet/build/test_module.h"
#include "runners/runner.h"

namespace muster::dotnet {

/// What a [[suite]] and its settings file say, checked against its assembly.
struct SuiteSetup {
  /// Throws InputError. `settings_file` may be empty.
  SuiteSetup(Suite given, const fs::path& settings_file);

  Suite suite;
  TestModule module;
  RunSettings settings;
  unsigned threads = 1;
  bool only_explicit = false;
};

enum class Request : std::uint8_t { list, run };

/// How to start one test host.
struct Launch {
  Launcher& launcher;
  const TestModule& module;
  std::string settings_xml;
  Strings arguments;  ///< For a Microsoft.Testing.Platform program.
  fs::path directory;
  StringMap environment;

  /// Runs `program` with the module's runtime. Throws Error if .NET is not installed.
  platform::Command command(const fs::path& program, const Strings& program_arguments) const;
};

/// Holds the framework to `threads`, so that a host uses no more of the machine than its slots.
Launch prepare_launch(const SuiteSetup& setup, const Slot& slot, Request request, unsigned threads);

/// Throws InputError for a setting of `file` that Muster cannot honour and that could change the result.
void refuse_unhonoured_settings(const SuiteSetup& setup, const fs::path& file);

/// Names each setting that no host will honour.
Strings unhonoured_settings(const SuiteSetup& setup);

}  // namespace muster::dotnet
