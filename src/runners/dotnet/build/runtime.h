#pragma once

// What a machine needs to start a module: .NET, or .NET Framework or Mono with VSTest's hosts from the SDK.

#include <string>
#include <string_view>

#include "runners/dotnet/build/test_module.h"
#include "runners/launcher.h"

namespace muster::dotnet {

/// The words that start the module's host, in a process of `architecture`, or of the machine's own if that is empty.
/// Throws Unavailable if this machine cannot.
Strings host_command_line(Launcher& launcher, const TestModule& module, const std::string& architecture,
                          const StringMap& environment);

/// If `program` is `dotnet`, sets the variables by which `dotnet test` lets tests start other .NET programs.
void point_to_dotnet(const fs::path& program, const std::string& architecture, StringMap& environment);

/// Throws Unavailable if `output`, from a program that did not start, says that its version of .NET is not installed.
void throw_if_runtime_missing(const TestModule& module, std::string_view output);

/// Throws Unavailable, saying that `purpose` needs it, if there is none.
fs::path find_dotnet(Launcher& launcher, const StringMap& environment, const std::string& purpose);

/// A file of the newest SDK that has it. Throws Unavailable, saying that `purpose` needs it, if there is none.
fs::path find_in_sdk(Launcher& launcher, const StringMap& environment, const fs::path& file,
                     const std::string& purpose);

/// What runs .NET Framework tests on this machine: "windows", "mono", or nothing.
std::string net_framework_runtime(Launcher& launcher, const StringMap& environment);

}  // namespace muster::dotnet
