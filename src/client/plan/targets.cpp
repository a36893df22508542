#include "client/plan/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include <span>
#include "files/glob.h"
#include "files/shipping/programs.h"
#include "model/plan/matrix.h"
#include "runners/folders.h"

namespace muster::client {
namespace {

[[noreturn]] void refuse_missing(const fs::path& target, const fs::path& project) {
  const std::string name = name_for(target, project);
  // As in `dotnet test -v normal`.
  if (std::ranges::count(split("q quiet m minimal n normal d detailed diag diagnostic", ' '), name) > 0) {
    throw InputError("there is no file or folder " + name,
                     "-v takes no level: use -v for every test's output, or -q for less");
  }
  Strings neighbours;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(target.parent_path(), no_folder))
    neighbours.push_back(entry.path().filename().string());
  const std::string hint = suggestion(target.filename().string(), neighbours);
  throw InputError("there is no file or folder " + name,
                   hint.ends_with('?') ? hint : "build it first, or correct the path");
}

void check_options(const Suite& suite, const Framework& framework) {
  for (const auto& [key, value] : suite.options) {
    if (key != unneeded_files_option && std::ranges::count(framework.options, key) == 0) {
      throw InputError(fmt::format("\"{}\" means nothing to the runner {}", key, framework.name), "remove it");
    }
  }
}

FolderContents contents_of(const fs::path& target) {
  if (fs::is_directory(target)) return look_into(target);
  const Framework* framework = recognise(target);
  return framework != nullptr ? FolderContents{{{framework, target}}} : FolderContents();
}

class Resolver {
 public:
  Resolver(const fs::path& project, const TargetOptions& options) : project_(project), options_(options) {}

  /// A target such as "build/{os}/tests" is another file in each configuration.
  void add_configured(const Suite& suite) {
    std::map<std::string, Suite> by_target;
    for (const Configuration& configuration : suite.configurations) {
      const std::string target = fill_in(suite.target, configuration.values);
      const auto [entry, is_new] = by_target.try_emplace(target, suite);
      if (is_new) entry->second.configurations.clear();
      entry->second.target = target;
      entry->second.configurations.push_back(configuration);
    }
    for (const auto& [target, configured] : by_target) add_matches(configured);
  }

  std::vector<Suite> suites;

 private:
  void add_matches(const Suite& suite) {
    const bool exists = !suite.tests.empty() || fs::exists(suite.target);
    if (exists || (suite.preinstalled && !suite.runner.empty())) {
      add(suite, exists);
      return;
    }
    if (const std::size_t part = suite.target.find("::"); part != std::string::npos) {
      add_part(suite, part);
      return;
    }
    if (suite.preinstalled)
      throw InputError(suite.target + " is not on this machine, so its framework is unknown", "name it with `runner`");
    if (is_windows_program(suite.target + ".exe")) {
      Suite with_extension = suite;
      with_extension.target += ".exe";
      add(with_extension, true);
      return;
    }
    if (!has_wildcard(suite.target)) refuse_missing(suite.target, project_);
    // Braces list places, and each must hold tests as if it stood by itself.
    for (const auto& [place, patterns] : patterns_by_place(suite.target)) {
      const std::size_t before = suites.size();
      for (const std::string& pattern : patterns) add_pattern(suite, pattern);
      if (suites.size() == before) throw InputError("no tests match " + name_for(patterns.front(), project_));
    }
  }

  void add_pattern(Suite suite, const std::string& pattern) {
    suite.name.clear();
    if (!has_wildcard(pattern)) {
      suite.target = fs::path(pattern).lexically_normal().string();
      return add_matches(suite);
    }
    for (const fs::path& match : glob_through_links(pattern)) {
      suite.target = match.string();
      // A pattern also matches files that hold no tests.
      const FolderContents contents = suite.runner.empty() ? contents_of(match) : FolderContents();
      if (!suite.runner.empty() || !contents.found.empty() || !contents.need_a_plan.empty()) {
        add(suite, true);
      } else {
        check_holds_no_tests(match, pattern);
      }
    }
  }

  /// For a target such as "test_cart.py::test_adds".
  void add_part(Suite suite, std::size_t start) {
    const std::string part = suite.target.substr(start);
    suite.target.resize(start);
    if (!fs::exists(suite.target)) refuse_missing(suite.target, project_);
    const std::size_t before = suites.size();
    add(suite, true);
    for (Suite& added : std::span(suites).subspan(before)) {
      const Framework& framework = framework_named(added.runner);
      if (framework.select_within == nullptr) {
        throw InputError(fmt::format("a {} target cannot end in {}", framework.name, part),
                         "choose tests with --filter");
      }
      framework.select_within(added, part);
    }
  }

  /// A pattern that describes names says that each program of such a name is a test. A bare `*` says no more than a
  /// folder.
  void check_holds_no_tests(const fs::path& match, const fs::path& pattern) const {
    const bool describes_names = pattern.filename().string().find_first_not_of('*') != std::string::npos;
    if (!describes_names && !is_named_like_tests(match)) return;
    if (!fs::exists(match)) refuse_missing(match, project_);
    if (!is_unknown_program(match, describes_names)) return;
    throw InputError(fmt::format("{} matches {}, which is not an executable of a known framework",
                                 name_for(pattern, project_), name_for(match, project_)),
                     "narrow the pattern, and give that program a [[test]] in muster.toml if it is a test");
  }

  void add(const Suite& suite, bool is_here) {
    if (!suite.runner.empty()) {
      add_as(suite, framework_named(suite.runner), is_here);
      return;
    }
    const FolderContents contents = contents_of(suite.target);
    const std::string name = suite.target == project_ ? "this folder" : name_for(suite.target, project_);
    if (!contents.need_a_plan.empty()) {
      throw InputError(
          fmt::format("{} has tests that run only with a plan: {}", name, join(contents.need_a_plan, ", ")),
          "let `muster init` write one, or name the other tests to run");
    }
    if (contents.found.empty()) {
      const auto adopts = [&](const Framework& framework) {
        return framework.adopts != nullptr && framework.adopts(suite.target);
      };
      if (const auto adopter = std::ranges::find_if(frameworks(), adopts);
          adopter != frameworks().end() && contents.left_out.empty()) {
        add_as(suite, *adopter, true);
        return;
      }
      throw InputError(name + " holds no tests that Muster recognises",
                       "name a test program, assembly or project; for any other framework or command, `muster init` "
                       "writes a muster.toml to fill in");
    }
    const auto other = std::ranges::find_if(
        contents.found, [&](const FoundTests& tests) { return tests.framework != contents.found.front().framework; });
    if (other != contents.found.end() && !suite.arguments.empty()) {
      throw InputError(fmt::format("{} holds both {} and {} tests, which take different arguments", name,
                                   contents.found.front().framework->name, other->framework->name),
                       "name the tests that the arguments are for, or give each a [[suite]] with `muster init`");
    }
    if (!contents.left_out.empty()) {
      throw InputError(fmt::format("it is not clear which tests {} stands for: {}", name, contents.left_out.front()),
                       "name the build folder, solution or test folder to run, or let `muster init` write a plan");
    }
    for (const FoundTests& tests : contents.found) {
      Suite part = suite;
      part.target = tests.target.string();
      // History is kept under a suite's name, so those that come of one folder cannot share it.
      if (contents.found.size() > 1) part.name.clear();
      // A tool may link a framework and have no tests.
      if (tests.target != suite.target) {
        part.found_in = name_for(suite.target, project_);
        part.expects_tests = is_named_like_tests(tests.target) || fs::is_directory(tests.target);
      }
      add_as(std::move(part), *tests.framework, true);
    }
  }

  void add_as(Suite suite, const Framework& framework, bool is_here) {
    check_options(suite, framework);
    suite.runner = framework.name;
    suite.keeps_order = framework.keeps_order;
    suite.needs_selection = framework.needs_selection;
    const std::size_t before = suites.size();
    for (Suite& part : is_here&& framework.expand != nullptr ? framework.expand(suite, options_) : std::vector{suite}) {
      if (part.name.empty()) part.name = name_for(part.target, project_);
      if (is_windows_program(part.target)) part.require.emplace_back("os=windows");
      suites.push_back(std::move(part));
    }
    if (suites.size() == before) throw InputError(name_for(suite.target, project_) + " holds no tests");
  }

  const fs::path& project_;
  const TargetOptions& options_;
};

}  // namespace

std::string name_for(const fs::path& target, const fs::path& project) {
  if (target == project) return ".";
  return (is_within(target, project) ? target.lexically_relative(project) : target).generic_string();
}

std::vector<Suite> resolve_targets(const SuiteRequest& request, const fs::path& project, const TargetOptions& options) {
  try {
    Suite suite = request.suite;
    suite.configurations = expand(request.matrix);
    Resolver resolver(project, options);
    resolver.add_configured(suite);
    return std::move(resolver.suites);
  } catch (const InputError& error) {
    if (request.place.empty()) throw;
    throw InputError(fmt::format("{}: {}", request.place, error.what()), error.hint());
  }
}

}  // namespace muster::client
