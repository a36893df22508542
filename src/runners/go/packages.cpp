#include "runners/go/packages.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "base/crypto.h"
#include "platform/files.h"
#include "runners/go/flags.h"
#include "runners/go/test_main.h"
#include "runners/toolchain/build_tool.h"

namespace muster::go {
namespace {

constexpr std::size_t most_packages_in_a_command = 200;
constexpr std::size_t digits_of_a_build = 12;

struct Package {
  std::string import_path;
  fs::path folder;
  bool has_test_files = false;
  fs::path program;
};

platform::Command go_command(const Suite& suite, const Strings& arguments) {
  return build_command(suite, suite.target, concatenated({"go"}, arguments), "install Go 1.21 or later");
}

std::string failure_of(const Suite& suite, std::string_view failure) {
  return fmt::format("{} {}", fs::path(suite.target).filename().string(), failure);
}

std::string run_go(const Suite& suite, const Strings& arguments, std::string_view failure) {
  return output_of_build(go_command(suite, arguments), failure_of(suite, failure));
}

/// The fields of each line that `go list` prints for all packages. It would otherwise ask git for each program's stamp.
std::vector<Strings> go_list(const Suite& suite, const Strings& options, const Strings& flags) {
  const Strings command = concatenated(concatenated({"list", "-buildvcs=false"}, options), flags);
  std::vector<Strings> lines;
  for (const std::string& line : split(run_go(suite, concatenated(command, {"./..."}), "did not build"), '\n')) {
    if (Strings fields = split(line, '\t'); fields.size() >= 2) lines.push_back(std::move(fields));
  }
  return lines;
}

std::vector<Package> list_packages(const Suite& suite, const Strings& flags) {
  const std::string format = "{{.ImportPath}}\t{{.Dir}}\t{{if or .TestGoFiles .XTestGoFiles}}tests{{end}}";
  std::vector<Package> packages;
  for (const Strings& fields : go_list(suite, {"-find", "-f", format}, flags))
    packages.push_back({fields[0], fields[1], fields.back() == "tests"});
  return packages;
}

/// This loads every dependency, which takes as long as a build that has nothing to do.
TestsByPackage list_tests(const Suite& suite, const Strings& flags) {
  const std::string format = "{{if not .ForTest}}{{.ImportPath}}\t{{range .GoFiles}}{{.}}\t{{end}}{{end}}";
  TestsByPackage tests;
  for (const Strings& fields : go_list(suite, {"-test", "-f", format}, flags)) {
    // A package's own files are named from its folder, and the generated one lies in Go's cache.
    if (fields[0].ends_with(".test") && fs::path(fields[1]).is_absolute()) read_test_main(fields[1], tests);
  }
  return tests;
}

/// Has Go keep its working folder, which shows what tests it has built.
void build(platform::Command command, const fs::path& parent, const std::string& failure, TestsByPackage& tests) {
  auto work = std::make_unique<platform::TemporaryFolder>(parent.empty() ? fs::temp_directory_path()
                                                                         : command.directory / parent);
  command.arguments.insert(command.arguments.begin() + 2, "-work");
  command.environment["GOTMPDIR"] = work->path().string();
  try {
    output_of_build(std::move(command), failure);
  } catch (const InputError& error) {
    Strings lines = split(error.what(), '\n');
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("WORK="); });
    throw InputError(join(lines, "\n"));
  }
  for (const fs::directory_entry& own : fs::directory_iterator(work->path())) {
    std::error_code no_folder;
    for (const fs::directory_entry& step : fs::directory_iterator(own, no_folder)) {
      if (const fs::path source = step.path() / "_testmain.go"; fs::exists(source, no_folder))
        read_test_main(source, tests);
    }
  }
  // It has a folder for each dependency, and the tests need not wait until those are gone.
  thread_local std::jthread removal;
  removal = std::jthread([work = std::move(work)]() mutable { work.reset(); });
}

/// As `go test -c` names it: after the import path's last part, or the one before a major version.
std::string program_name(const std::string& import_path) {
  const Strings parts = split(import_path, '/');
  const std::string& last = parts.back();
  const bool is_version = parts.size() > 1 && last.size() > 1 && last.front() == 'v' && last[1] != '0' &&
                          last != "v1" && last.find_first_not_of("0123456789", 1) == std::string::npos;
  return (is_version ? parts[parts.size() - 2] : last) + ".test";
}

/// One command cannot build two programs of one name, so such packages go to different folders.
std::map<fs::path, Strings> place_programs(std::vector<Package>& packages, const fs::path& builds,
                                           const std::string& extension) {
  std::map<fs::path, Strings> by_folder;
  std::map<std::string, std::size_t> uses;
  for (std::size_t index = 0; index < packages.size(); ++index) {
    const std::string name = program_name(packages[index].import_path);
    const fs::path folder = builds / fmt::format("{}-{}", index / most_packages_in_a_command, uses[lower(name)]++);
    packages[index].program = folder / (name + extension);
    by_folder[folder].push_back(packages[index].import_path);
  }
  return by_folder;
}

Suite suite_of(const Package& package, const TestsByPackage& tests, Suite suite) {
  if (!tests.contains(package.import_path)) {
    throw InputError("Muster cannot read this version of Go's list of the tests in " + package.import_path,
                     "run `go test` itself as a [[test]]");
  }
  if (!fs::exists(package.program))
    throw InputError(package.import_path + " has not been built", "leave out --no-build");
  suite.name = suite.name.empty() ? package.import_path : suite.name + "/" + package.import_path;
  suite.target = package.program.string();
  suite.directory = package.folder.string();
  suite.options[tests_option] = join(tests.at(package.import_path), "\n");
  // A test program keeps its own order.
  if (!suite.order.empty()) suite.isolation = Isolation::test;
  return suite;
}

}  // namespace

std::vector<Suite> build_packages(const Suite& asked, const TargetOptions& options) {
  const fs::path module = folder_holding(asked.target, "go.mod");
  if (!fs::is_directory(asked.target) || module.empty())
    throw InputError(asked.target + " is not a folder of a Go module", "name the folder that has go.mod, or one in it");
  Flags flags = sort_flags(asked.arguments);
  auto listing = std::async(std::launch::async, list_packages, asked, flags.build);
  Strings values =
      split(run_go(asked, {"env", "GOFLAGS", "GOEXE", "GOOS", "GOARCH", "GOTMPDIR"}, "cannot be read"), '\n');
  values.resize(5);
  const fs::path temporary = std::exchange(values[4], {});
  Strings standing_flags = split(values[0], ' ');
  std::erase(standing_flags, "");
  // `go test` links without debugging information too, unless it is asked to keep the programs.
  if (!contains(values[0] + join(flags.build, " "), "flags=")) flags.build.emplace_back("-ldflags=-s -w");
  Suite common = asked;
  common.arguments = sort_flags(standing_flags).program;
  // GOFLAGS may hold flags for Go's other commands.
  std::erase_if(common.arguments, [](const std::string& flag) { return !flag.starts_with("-test."); });
  common.arguments = concatenated(common.arguments, flags.program);
  common.options[module_option] = module.string();

  // Two suites of one plan may build the same packages in different ways.
  const std::string way =
      join({asked.target, join(values, "\n"), join(flags.build, "\n"), describe(asked.environment)}, "\n");
  const fs::path builds = module / ".muster-build" / sha256(way).substr(0, digits_of_a_build);
  std::vector<Package> packages = listing.get();
  const std::map<fs::path, Strings> by_folder = place_programs(packages, builds, values[1]);
  TestsByPackage tests;
  if (options.build) {
    if (options.tell) options.tell("building " + fs::path(asked.target).filename().string());
    fs::create_directories(builds);
    if (const fs::path ignore = builds.parent_path() / ".gitignore"; !fs::exists(ignore)) write_file(ignore, "*\n");
    for (const auto& [folder, import_paths] : by_folder) {
      const Strings start = concatenated({"test", "-c", "-o", (folder / "").string()}, flags.build);
      const Strings arguments = concatenated(concatenated(start, flags.vet), import_paths);
      note_build(asked, go_command(asked, arguments), options);
      build(go_command(asked, arguments), temporary, failure_of(asked, "did not build"), tests);
    }
  }

  std::erase_if(packages, [](const Package& package) { return !package.has_test_files; });
  const auto is_known = [&](const Package& package) { return tests.contains(package.import_path); };
  if (!std::ranges::all_of(packages, is_known)) tests = list_tests(asked, flags.build);
  std::vector<Suite> suites;
  suites.reserve(packages.size());
  for (const Package& package : packages) suites.push_back(suite_of(package, tests, common));
  return suites;
}

}  // namespace muster::go
