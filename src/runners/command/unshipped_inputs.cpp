#include "runners/command/unshipped_inputs.h"

#include <algorithm>
#include <optional>
#include <set>

#include "files/glob.h"
#include "runners/command/file_search.h"
#include "runners/command/shell_script.h"
#include "runners/left_behind.h"

namespace muster {
namespace {

// The client sets it for the agent. It has a test's name and a path by turns, each ended by a NUL.
constexpr const char* unshipped_inputs_option = "unshipped inputs";

constexpr std::size_t most_inputs_of_a_test = 20;

bool is_shell(const std::string& program) {
  return contains(" sh bash dash ksh zsh ", " " + fs::path(program).filename().string() + " ");
}

bool is_shell_script(const std::string& text) {
  return text.starts_with("#!") && std::ranges::any_of(split(text.substr(0, text.find('\n')), ' '), is_shell);
}

/// What a shell is to run.
struct ShellOperand {
  std::string word;
  bool is_inline = false;  ///< It is a script's text, and not its name.
};

std::optional<ShellOperand> shell_operand(const Strings& words) {
  if (!is_shell(words[0]) && words[0] != "." && words[0] != "source") return std::nullopt;
  bool is_inline = false;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (!word.starts_with('-') && !word.starts_with('+')) return ShellOperand{word, is_inline};
    if (word.starts_with("--")) continue;
    is_inline |= contains(word, "c");
    // These take a value, as in "-euo pipefail".
    if (word.find_first_of("oO") != std::string::npos) ++at;
  }
  return std::nullopt;
}

/// A script's text, with the usual ways to ask for its own folder filled in.
std::string with_own_folder(const fs::path& script) {
  std::string text = script_text(script);
  for (const std::string name : {"$0", "${BASH_SOURCE[0]}"}) {
    for (const std::string& asked : {"$(dirname " + name + ")", "$(dirname \"" + name + "\")"})
      text = replace_all(std::move(text), asked, script.lexically_normal().parent_path().generic_string());
  }
  return text;
}

/// Follows one command through the shell scripts that it starts.
class InputFinder {
 public:
  explicit InputFinder(const Shipment& shipment) : shipment_(shipment), roots_(shipment.roots()) {}

  void visit_command(const Strings& words, const fs::path& folder) {
    if (const std::optional<ShellOperand> operand = shell_operand(words)) {
      visit_script(operand->is_inline ? operand->word : with_own_folder(folder / operand->word), folder);
    } else if (const std::string text = contains(words[0], "/") ? with_own_folder(folder / words[0]) : "";
               is_shell_script(text) && !platform::is_system_path(folder / words[0])) {
      visit_script(text, folder);
    } else {
      visit_search(file_search_in(words), folder);
    }
  }

  const std::set<fs::path>& found() const { return found_; }

 private:
  void visit_script(const std::string& script, const fs::path& start) {
    if (!scripts_.insert(script).second) return;
    // One for each open subshell. It is empty when there is no telling where paths start from.
    std::vector<fs::path> folders{start};
    for (const Strings& words : unconditional_commands(script)) {
      const fs::path folder = folders.back();
      if (words[0] == "(") {
        folders.push_back(folder);
      } else if (words[0] == ")" && folders.size() > 1) {
        folders.pop_back();
      } else if (!folder.empty() && words[0] == "cd") {
        folders.back() = words.size() == 2 && !contains(words[1], "$") ? folder / words[1] : fs::path();
      } else if (!folder.empty()) {
        visit_command(words, folder);
      }
    }
  }

  void visit_search(const FileSearch& search, const fs::path& folder) {
    for (const std::string& place : search.places) {
      if (place.empty() || contains(place, "$")) continue;
      const bool is_pattern = has_wildcard(place);
      const fs::path whole = (folder / place).lexically_normal();
      if (!is_within_any(whole, roots_)) continue;
      for (const fs::path& match : is_pattern ? glob(whole.generic_string()) : std::vector{whole}) {
        std::error_code absent;
        const fs::path real = fs::canonical(match, absent);
        if (absent || !is_within_any(real, roots_) || contains(real.generic_string() + "/", "/.git/")) continue;
        if ((is_pattern || search.is_probe) && lies_in_by_product(real)) continue;
        if (search.depth > 0 && fs::is_directory(real)) {
          visit_folder(search, real, is_pattern ? match.lexically_relative(folder) : fs::path(place), search.depth);
        } else {
          note(real);
        }
      }
    }
  }

  void visit_folder(const FileSearch& search, const fs::path& folder, const fs::path& shown, std::size_t depth) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const fs::path& path = entry.path();
      const std::string name = (shown / path.filename()).generic_string();
      if (search.excludes(name) || (!is_shipped(path) && is_by_product(path))) continue;
      if (!fs::is_directory(entry.symlink_status(unreadable))) {
        if (search.includes(name) && (!search.only_links || entry.is_symlink(unreadable))) note(path);
      } else if (depth > 1 && !is_within_any(path, found_)) {
        visit_folder(search, path, name, depth - 1);
      }
    }
  }

  bool is_shipped(const fs::path& path) const {
    const std::string inside = (path / "").string();
    const auto next = shipment_.entries().lower_bound(inside);
    return shipment_.entries().contains(path.string()) ||
           (next != shipment_.entries().end() && next->first.starts_with(inside));
  }

  /// The path, or the outermost folder around it that stays behind as a whole.
  fs::path outermost(fs::path path) const {
    while (is_within_any(path.parent_path(), roots_) && std::ranges::count(roots_, path.parent_path().string()) == 0 &&
           !is_shipped(path.parent_path()))
      path = path.parent_path();
    return path;
  }

  bool lies_in_by_product(const fs::path& path) const { return is_by_product(path) || is_by_product(outermost(path)); }

  void note(const fs::path& path) {
    if (found_.size() < most_inputs_of_a_test && !is_shipped(path)) found_.insert(outermost(path));
  }

  const Shipment& shipment_;
  const Strings roots_;
  std::set<std::string> scripts_;
  std::set<fs::path> found_;
};

}  // namespace

void note_unshipped_inputs(Suite& suite, const Shipment& shipment) {
  const fs::path folder = fs::weakly_canonical(suite.directory);
  for (const TestCase& test : suite.tests) {
    if (test.selector.empty()) continue;
    InputFinder finder(shipment);
    try {
      finder.visit_command(split(test.selector, '\0'), folder);
    } catch (const InputError& error) {
      throw InputError("cannot tell which files the test " + test.name + " searches: " + error.what(), error.hint());
    }
    for (const fs::path& path : finder.found()) {
      suite.options[unshipped_inputs_option] +=
          test.name + '\0' + path.lexically_relative(folder).generic_string() + '\0';
    }
  }
}

std::vector<fs::path> unshipped_inputs_of(const TestCase& test, const Suite& localised) {
  const auto inputs = localised.options.find(unshipped_inputs_option);
  const Strings words = inputs == localised.options.end() ? Strings() : split(inputs->second, '\0');
  std::vector<fs::path> paths;
  for (std::size_t at = 0; at + 1 < words.size(); at += 2) {
    if (words[at] == test.name) paths.push_back((fs::path(localised.directory) / words[at + 1]).lexically_normal());
  }
  return paths;
}

}  // namespace muster
