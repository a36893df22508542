#pragma once

// Catch2 and doctest choose tests by name, with wildcards that cannot be turned off, and write an XML report as they
// go, with one TestCase element a test. This folder holds what they share.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runners/runner.h"

namespace muster::xml_stream {

struct Dialect {
  /// Makes `command` run the tests with these names and write its XML to `report`, beside which it may put files.
  void (*prepare)(platform::Command& command, const Strings& names, const fs::path& report);

  /// How many bytes of names one process can be given.
  std::size_t most_name_bytes;

  /// Whether asking for this name, which is in lower case, may also run tests with other names; and which.
  bool (*is_loose)(std::string_view name);
  bool (*selects)(std::string_view name, std::string_view other);
};

/// A test's selector, if it has one, is its name in the program. Tests that share a name add NUL and a `twin_key`.
std::string name_in_program(const TestCase& test);

/// Tells apart tests with one name: by "file:line", and by how many before it have that place too.
std::string twin_key(const std::string& name, const std::string& place, std::size_t earlier);

/// Gives tests that share a name their selectors, and numbers all but the first. `places` has one entry a test.
void tell_twins_apart(std::vector<TestCase>& tests, const Strings& places);

/// Keeps tests together if asking for one runs the other.
void bind_lookalikes(std::vector<TestCase>& tests, const Dialect& dialect);

/// Throws InputError if one of the suite's arguments is one of these options, which Muster sets itself.
void refuse_options(const Suite& suite, const Strings& options, std::string_view framework);

/// Whether `argument` is `option`, alone or with "=value".
bool is_option(std::string_view argument, std::string_view option);

std::unique_ptr<Host> open_host(platform::Command program, const Dialect& dialect, const Slot& slot);

}  // namespace muster::xml_stream
