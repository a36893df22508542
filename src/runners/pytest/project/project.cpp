#include "runners/pytest/project/project.h"

#include <algorithm>
#include <array>
#include <deque>
#include <string_view>

#include "files/glob.h"
#include "platform/files.h"

namespace muster::pytest {
namespace {

struct SettingsFile {
  std::string_view name;
  std::string_view section;  ///< What it must hold to count, if anything.
};

constexpr std::array<SettingsFile, 7> settings_files{{{"pytest.toml", ""},
                                                      {".pytest.toml", ""},
                                                      {"pytest.ini", ""},
                                                      {".pytest.ini", ""},
                                                      {"pyproject.toml", "[tool.pytest"},
                                                      {"tox.ini", "[pytest]"},
                                                      {"setup.cfg", "[tool:pytest]"}}};

constexpr std::array<std::string_view, 7> generated_folders{
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".eggs"};

/// Those of pytest's default `norecursedirs` that are neither hidden nor virtual environments.
constexpr std::array<std::string_view, 3> unsearched_folders{"build", "dist", "node_modules"};

/// Keeps a mistaken target, such as a home folder, from taking long to turn down.
constexpr std::size_t most_folders_searched = 2000;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

bool has_settings(const fs::path& folder) { return !settings_in(folder).empty(); }

bool has_project_file(const fs::path& folder) {
  return is_there(folder / "pyproject.toml") || is_there(folder / "setup.py");
}

bool holds_test_modules(const fs::path& top, bool any_conftest_counts) {
  std::deque<fs::path> folders{top};
  for (std::size_t searched = 0; !folders.empty() && searched < most_folders_searched; ++searched) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folders.front(), unreadable)) {
      const std::string name = entry.path().filename().string();
      if (name_matches("test_*.py", name) || name_matches("*_test.py", name)) return true;
      if (name == "conftest.py" && (any_conftest_counts || platform::file_holds(entry, "pytest_collect"))) return true;
      if (name.starts_with('.') || std::ranges::count(unsearched_folders, name) > 0) continue;
      if (entry.is_directory(unreadable) && !is_generated(entry.path())) folders.push_back(entry.path());
    }
    folders.pop_front();
  }
  return false;
}

fs::path folder_of(const fs::path& target) { return fs::is_directory(target) ? target : target.parent_path(); }

template <class Predicate>
std::optional<fs::path> nearest_above(fs::path folder, Predicate is_wanted) {
  for (; !is_wanted(folder); folder = folder.parent_path()) {
    if (!folder.has_relative_path()) return std::nullopt;
  }
  return folder;
}

}  // namespace

bool is_generated(const fs::path& folder) {
  return std::ranges::count(generated_folders, folder.filename().string()) > 0 || is_there(folder / "pyvenv.cfg") ||
         is_there(folder / "conda-meta");
}

std::vector<fs::path> settings_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const SettingsFile& file : settings_files) {
    const fs::path path = folder / file.name;
    if (is_there(path) && (file.section.empty() || platform::file_holds(path, file.section))) paths.push_back(path);
  }
  return paths;
}

Strings setting_words_in(const fs::path& file, std::string_view key) {
  const std::string text = is_there(file) ? read_file(file) : "";
  const auto known = std::ranges::find(settings_files, file.filename().string(), &SettingsFile::name);
  const std::size_t section = known == settings_files.end() ? 0 : std::min(text.find(known->section), text.size());
  std::optional<std::string> value;
  for (std::string line : split(text.substr(section), '\n')) {
    line.resize(std::min(line.size(), line.find('#')));
    const std::size_t equals = line.find('=');
    const bool is_option = trim(line).find_first_of("-\"'") == 0;
    if (value && ((equals != std::string::npos && !is_option) || line.starts_with('['))) break;
    if (value) *value += " " + line;
    if (equals != std::string::npos && trim(line.substr(0, equals)) == key) value = line.substr(equals + 1);
  }
  // In TOML, one string may hold the whole list.
  const bool is_one_string = file.extension() == ".toml" && value && !trim(*value).starts_with('[');
  const Strings words = words_of(value.value_or(""));
  return is_one_string ? words_of(join(words, " ")) : words;
}

Strings words_of(const std::string& value) {
  Strings words(1);
  char quote = 0;
  for (const char c : value) {
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote == 0 && contains("[], \t\r", {&c, 1})) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

Strings setting_words(const fs::path& root, std::string_view key) {
  for (const SettingsFile& file : settings_files) {
    if (Strings words = setting_words_in(root / file.name, key); !words.empty()) return words;
  }
  return {};
}

bool shows_tests(const fs::path& folder) {
  return nearest_above(folder, has_settings) || holds_test_modules(folder, false);
}

bool recognises(const fs::path& target) {
  // A pattern such as "tests/*.py" matches these too, and they are not meant to hold tests.
  const bool is_support = target.filename() == "conftest.py" || target.filename() == "__init__.py";
  if (!fs::is_directory(target)) return target.extension() == ".py" && !is_support;
  return has_settings(target) || holds_test_modules(target, true);
}

bool may_collect(const fs::path& target) {
  if (!fs::is_directory(target)) {
    // pytest takes these for doctests whenever they are named.
    if (target.extension() == ".rst" || target.extension() == ".txt") return platform::file_holds(target, ">>>");
    if (platform::is_executable(target)) return false;
  }
  return project_root(target).has_value();
}

std::optional<fs::path> project_root(const fs::path& target) {
  if (auto root = nearest_above(folder_of(target), has_settings)) return root;
  return nearest_above(folder_of(target), has_project_file);
}

fs::path working_folder(const fs::path& target, const fs::path& usual) {
  // The whole disk is nobody's project, and must not be shipped.
  const bool lies_below = usual.has_relative_path() && is_within(target, usual);
  if (const std::optional<fs::path> root = project_root(target)) {
    const bool is_only_a_test_folder = lies_below && !has_project_file(*root) && *root != target;
    return is_within(usual, *root) || is_only_a_test_folder ? usual : *root;
  }
  if (lies_below) return usual;
  // A module in a package cannot be imported without the rest of it.
  const auto is_outermost = [](const fs::path& folder) {
    return !is_there(folder / "__init__.py") || !is_there(folder.parent_path() / "__init__.py");
  };
  return nearest_above(folder_of(target), is_outermost).value_or(folder_of(target));
}

}  // namespace muster::pytest
