#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace muster::platform {

StringMap environment();

/// Nothing when the variable is unset or empty.
std::optional<std::string> variable(const std::string& name);

std::string host_name();
std::string user_name();
int process_id();
std::string os_name();
std::string architecture();
unsigned usable_cpus();
std::uint64_t memory_bytes();

/// The user's folder for Muster's history, caches and log-in.
fs::path muster_home();

/// The width of the terminal behind `stream`, or nothing if there is none.
std::optional<unsigned> terminal_width(std::FILE* stream);

/// Call before starting any thread. From then on Ctrl-C and requests to terminate go to `set_interrupt_handler`'s
/// function, on a thread of their own; without one they end the program.
void prepare_process();
void set_interrupt_handler(std::function<void()> handler);

/// Calls `program` with the process's arguments in UTF-8, as a service if it was started as one.
int run_main(int argc, char** argv, ExitCode (*program)(const Strings&));

/// Windows only, since elsewhere that takes the desktop's own tools. Lasts as long as the calling thread.
void keep_display_on();

/// Lets this process hold as many connections as the system allows.
void raise_open_file_limit();

/// Gives memory that is no longer in use back to the system.
void release_free_memory();

/// A path by which a child can start this same program, even after its file has been replaced.
std::string own_program();

/// Replaces this process with a fresh start of the program.
[[noreturn]] void restart_program(const Strings& arguments);

}  // namespace muster::platform
