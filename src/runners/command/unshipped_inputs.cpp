#include "runners/command/unshipped_inputs.h"

#include <algorithm>
#include <set>

#include "files/glob.h"
#include "files/shipping/git.h"
#include "runners/command/file_search.h"
#include "runners/command/shell_script.h"
#include "runners/left_behind.h"

namespace muster {
namespace {

// The client sets these for the agent. The first has a test's name and a path by turns, each ended by a NUL.
constexpr const char* unshipped_inputs_option = "unshipped inputs";
constexpr const char* repository_option = "in a repository";

constexpr std::size_t most_inputs_of_a_test = 20;

bool is_shell(const std::string& program) {
  return contains(" sh bash dash ksh zsh ", " " + fs::path(program).filename().string() + " ");
}

bool is_shell_script(const std::string& text) {
  return text.starts_with("#!") && std::ranges::any_of(split(text.substr(0, text.find('\n')), ' '), is_shell);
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
    const auto operand =
        std::find_if(words.begin() + 1, words.end(), [](const std::string& word) { return !word.starts_with('-'); });
    if (operand != words.end() && (is_shell(words[0]) || words[0] == "." || words[0] == "source")) {
      const bool is_inline = operand[-1].starts_with('-') && operand[-1].ends_with('c');
      visit_script(is_inline ? *operand : with_own_folder(folder / *operand), folder);
    } else if (const std::string text = contains(words[0], "/") ? with_own_folder(folder / words[0]) : "";
               is_shell_script(text) && !platform::is_system_path(folder / words[0])) {
      visit_script(text, folder);
    } else {
      visit_search(file_search_in(words), folder);
    }
  }

  const std::set<fs::path>& found() const { return found_; }

 private:
  void visit_script(const std::string& script, fs::path folder) {
    if (!scripts_.insert(script).second) return;
    for (const Strings& words : unconditional_commands(script)) {
      if (words[0] != "cd") {
        visit_command(words, folder);
      } else if (words.size() == 2 && !contains(words[1], "$")) {
        folder /= words[1];
      } else {
        return;  // There is no telling where its paths start from now.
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
        if (search.includes(name)) note(path);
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
  if (repository_of(folder)) suite.options[repository_option] = "true";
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

std::string unshipped_input_of(const TestCase& test, const Suite& localised) {
  const auto inputs = localised.options.find(unshipped_inputs_option);
  const Strings words = inputs == localised.options.end() ? Strings() : split(inputs->second, '\0');
  for (std::size_t at = 0; at + 1 < words.size(); at += 2) {
    std::error_code unreadable;
    if (words[at] == test.name && !fs::exists(fs::path(localised.directory) / words[at + 1], unreadable))
      return words[at + 1];
  }
  return {};
}

bool has_left_a_repository(const Suite& suite) { return suite.options.contains(repository_option); }

}  // namespace muster
