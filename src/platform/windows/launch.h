#pragma once

// Windows starts a program with one line of text, which the program splits by rules of its own.

#include <string>

#include "platform/process.h"

namespace muster::platform {

struct Launch {
  fs::path program;
  std::wstring line;
  std::wstring environment;  ///< As CreateProcess takes it.
};

/// Finds the program, or the interpreter of a script. Throws Error.
Launch launch_for(const Command& command);

/// A line that the C runtime, .NET and CommandLineToArgvW all split into `words`.
std::string quoted_line(const Strings& words);

/// A line for cmd.exe in which no word is read as syntax. `percent` is how "%" is written there. Throws Error.
std::string batch_line(const Strings& words, std::string_view percent);

/// `stem` as it is if it has an extension, or with one of those that Windows adds.
std::optional<fs::path> program_at(const fs::path& stem);

}  // namespace muster::platform
