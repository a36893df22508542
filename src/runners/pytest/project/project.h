#pragma once

// The client's view of a Python project: whether a target is one, where its root is, and what to ship.

#include <optional>

#include "base/file.h"
#include "files/shipping/shipment.h"
#include "model/plan/plan.h"

namespace muster::pytest {

/// Whether a folder is a virtual environment, or a cache of Python's tools.
bool is_generated(const fs::path& folder);

/// The files of a folder that hold settings for pytest.
std::vector<fs::path> settings_in(const fs::path& folder);

/// Splits a list as INI, TOML or a command line writes it.
Strings words_of(const std::string& value);

/// The words of a setting that is a list, from whichever of `root`'s files has it, in INI or TOML.
Strings setting_words(const fs::path& root, std::string_view key);

/// The same from one file, whatever its name.
Strings setting_words_in(const fs::path& file, std::string_view key);

/// Whether more speaks for tests in a folder than a conftest.py that collects nothing itself.
bool shows_tests(const fs::path& folder);

/// A Python file, or a folder with pytest's settings or with test modules somewhere below it.
bool recognises(const fs::path& target);

/// Whether doctests, the project's `python_files` or a plugin could make tests of what is not named like any.
bool may_collect(const fs::path& target);

/// The nearest folder at or above `target` with pytest's settings, or else with a Python project's own files.
std::optional<fs::path> project_root(const fs::path& target);

/// Where pytest is started: in `usual`, as if typed there, unless the target belongs to another project.
fs::path working_folder(const fs::path& target, const fs::path& usual);

/// The project's folder and the target, less what git ignores and what Python generates, but with every test module.
void ship(const Suite& suite, Shipment& shipment);

}  // namespace muster::pytest
