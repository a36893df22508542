#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/plan/plan.h"
#include "platform/process.h"
#include "runners/dotnet/build/coverage_settings.h"
#include "runners/dotnet/build/run_settings.h"
#include "runners/dotnet/build/test_module.h"
#include "runners/runner.h"

namespace muster::dotnet {

enum class XunitExplicit : std::uint8_t { off, on, only };

/// What a [[suite]] and its settings file say, checked against its assembly.
struct SuiteSetup {
  /// Throws InputError.
  explicit SuiteSetup(Suite given, PathMap agent_paths = {}, RunScope run_scope = {});

  /// Empty if it is not set.
  std::string option(const std::string& name) const {
    return suite.options.contains(name) ? suite.options.at(name) : "";
  }

  /// Whether an argument for a Microsoft.Testing.Platform program starts so.
  bool has_argument(std::string_view start) const;

  /// What follows one of its options, such as "--explicit". Empty if that is not given.
  std::string argument_after(const std::string& name) const;

  /// The filter of the run settings and, as under `dotnet test`, the project's own unless the run has one.
  std::string own_filter() const;

  Suite suite;
  PathMap paths;
  RunScope scope;
  RunSettings settings;
  TestModule module;
  std::optional<unsigned> threads;
  bool only_explicit = false;
  XunitExplicit xunit_explicit = XunitExplicit::off;  ///< As xUnit's own arguments or settings have it.
  bool spread = false;                                ///< Each slot has a host of its own.

  std::string architecture;                               ///< Of its hosts. Empty for the machine's own.
  CoverageCollector collector = CoverageCollector::none;  ///< Set if its project has the one that is asked for.
};

/// With `load_some`, NUnit does not even build the fixtures that are not asked for.
enum class Request : std::uint8_t { list, run_all, run_some, load_some };

/// How to start one test host.
struct Launch {
  Launcher& launcher;
  const TestModule& module;
  std::string architecture;
  std::string settings_xml;
  Strings arguments;  ///< Besides those of its protocol.
  fs::path directory;
  StringMap environment;

  /// Throws Unavailable if this machine cannot run it.
  platform::Command command(const Strings& protocol_arguments) const;
};

/// With `threads`, holds the framework to that many, whatever the suite declares.
Launch prepare_launch(const SuiteSetup& setup, const Slot& slot, Request request, std::optional<unsigned> threads = {});

}  // namespace muster::dotnet
