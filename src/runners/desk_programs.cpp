#include "runners/desk_programs.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>

#include "base/crypto.h"
#include "platform/conventions.h"
#include "platform/secrets.h"

namespace muster {
namespace {

// The list is long, so only one of a plan's suites has it.
constexpr const char* desk_programs_option = "programs of the desk";

/// The words around the name of a program that is missing.
struct Complaint {
  std::string_view before;
  std::string_view after;
};

// From shells, `env`, Python, Node.js, Go, .NET and Muster.
constexpr std::array<Complaint, 10> complaints_of_starters{{{": ", ": not found"},
                                                            {": ", ": command not found"},
                                                            {"env: ‘", "’: No such file"},
                                                            {"env: '", "': No such file"},
                                                            {"No such file or directory: '", "'"},
                                                            {"spawn ", " ENOENT"},
                                                            {"spawnSync ", " ENOENT"},
                                                            {"exec: \"", "\": executable file not found"},
                                                            {"trying to start process '", "'"},
                                                            {"cannot start ", ":"}}};

constexpr std::array<Complaint, 6> complaints_of_skips{{{"\n", " not found"},
                                                        {"\n", " not installed"},
                                                        {"\n", " is not installed"},
                                                        {"\n", " not available"},
                                                        {"\n", " is not available"},
                                                        {"\nrequires ", "\n"}}};

std::string hash_of_program(const std::string& name) { return sha256(name).substr(0, 8); }

std::set<std::string> programs_named_in(std::string_view text, std::span<const Complaint> complaints) {
  const auto ends_name = [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '.' && c != '_' && c != '-' && c != '+';
  };
  std::set<std::string> names;
  for (const auto& [before, after] : complaints) {
    for (std::size_t at = text.find(before); at != std::string_view::npos; at = text.find(before, at + 1)) {
      const std::string_view rest = text.substr(at + before.size());
      const std::string name(rest.begin(), std::ranges::find_if(rest, ends_name));
      if (rest.substr(name.size()).starts_with(after)) names.insert(name);
    }
  }
  return names;
}

}  // namespace

void note_desk_programs(Plan& plan) {
  const auto shipped = std::ranges::find(plan.suites, false, &Suite::preinstalled);
  if (shipped == plan.suites.end()) return;
  std::set<fs::path> folders;
  std::set<std::string> hashes;
  for (const std::string& folder : split(platform::environment_at_desk()["PATH"], *platform::path_list_separator)) {
    std::error_code unreadable;
    if (!fs::path(folder).is_absolute() || !folders.insert(fs::canonical(folder, unreadable)).second) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      hashes.insert(hash_of_program((platform::is_windows ? entry.path().stem() : entry.path().filename()).string()));
    }
  }
  shipped->options[desk_programs_option] = join({hashes.begin(), hashes.end()}, " ");
}

std::string missing_program_in(const std::string& said, Outcome outcome, const Plan& plan, const Slot& slot) {
  const auto has_list = [](const Suite& suite) { return suite.options.contains(desk_programs_option); };
  const auto suite = std::ranges::find_if(plan.suites, has_list);
  if (suite == plan.suites.end()) return {};
  std::set<std::string> names;
  if (outcome == Outcome::skipped) names = programs_named_in("\n" + said, complaints_of_skips);
  names.erase("file");  // That is hardly ever about the program of this name.
  names.merge(programs_named_in(said, complaints_of_starters));
  for (const std::string& name : names) {
    if (contains(suite->options.at(desk_programs_option), hash_of_program(name)) &&
        !slot.launcher.find_program(name, slot.environment))
      return "it lacks the program " + name + ", which the client has";
  }
  return {};
}

}  // namespace muster
