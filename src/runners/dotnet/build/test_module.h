#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/text.h"
#include "runners/dotnet/metadata/assembly.h"

namespace muster::dotnet {

enum class TestFramework : std::uint8_t { other, mstest, xunit, nunit, tunit };

enum class Protocol : std::uint8_t { vstest, testing_platform };

/// A built test project: its assembly, and how to drive it.
struct TestModule {
  fs::path file;
  Assembly assembly;
  TestFramework framework = TestFramework::other;
  Protocol protocol = Protocol::vstest;
  Strings adapters;  ///< The VSTest adapters beside it.

  /// It may have explicit tests, of which xunit.v3 says nothing to a client of its server mode.
  bool hides_explicit_tests = false;

  fs::path folder() const { return file.parent_path(); }

  /// The file beside it with the same stem: `beside(".deps.json")`.
  fs::path beside(const std::string& ending) const { return folder() / (file.stem().string() + ending); }

  bool reads_run_settings() const;

  /// Whether its adapter runs the tests in a child of VSTest's host.
  bool runs_in_child() const { return protocol == Protocol::vstest && assembly.references.contains("xunit.v3.core"); }

  /// Whether it was built without optimisation.
  bool is_debug_build() const;

  /// ".NETCoreApp,Version=v8.0". Empty if the assembly does not say.
  std::string target_framework() const;

  bool needs_net_framework() const;

  /// "Shop.Tests.dll (.NETFramework,Version=v4.8)".
  std::string title() const;
};

/// Whether VSTest takes a file for a test adapter.
bool is_adapter(const fs::path& file);

/// The test framework that an assembly is compiled against.
TestFramework framework_of(const Assembly& assembly);

/// The assembly that `target` is, or that it launches. Reads no more than its name and neighbours.
std::optional<fs::path> assembly_behind(const fs::path& target);

/// False for the libraries in an output folder, and for the half-built copies under obj, which patterns also match.
bool holds_tests(const fs::path& file);

/// Throws InputError unless `file` is a test assembly that Muster can run. `prefers_vstest` is for one that has both.
TestModule open_module(const fs::path& file, bool prefers_vstest);

}  // namespace muster::dotnet
