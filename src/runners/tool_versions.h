#pragma once

// What runners share to get the desk's runtime on an agent.

#include <string>

#include "runners/runner.h"

namespace muster {

/// What a quick program prints. Empty if it cannot start, or fails.
std::string ask_tool(Launcher& launcher, const platform::Command& command);

/// Whether the user has said which agents the suite wants, as with `--require python>=3.12` or a matrix.
bool chooses_by_attribute(const Suite& suite, const std::string& attribute);

/// The value of a suite's option for a version. Empty if any will do.
std::string wanted_version(const Suite& suite, const std::string& option);

/// `found` is empty if there is none.
Error wrong_version(const std::string& runtime, const std::string& wanted, const std::string& found);

/// The program that a command starts, or that its line of shell starts with.
std::string first_program(const Strings& words);

}  // namespace muster
