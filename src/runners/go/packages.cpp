#include "runners/go/packages.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>

#include "base/crypto.h"
#include "runners/go/flags.h"
#include "runners/toolchain/build_tool.h"

namespace muster::go {
namespace {

constexpr std::size_t most_packages_in_a_command = 200;
constexpr std::size_t digits_of_a_build = 12;

struct Package {
  std::string import_path;
  fs::path folder;
  fs::path main_file;  ///< What Go generates to start its tests. Empty if it has no test files.
  fs::path program;
};

platform::Command go_command(const Suite& suite, const Strings& arguments) {
  return build_command(suite, suite.target, concatenated({"go"}, arguments), "install Go 1.21 or later");
}

std::string run_go(const Suite& suite, const Strings& arguments, std::string_view failure) {
  return output_of_build(go_command(suite, arguments),
                         fmt::format("{} {}", fs::path(suite.target).filename().string(), failure));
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
  std::vector<Package> packages;
  for (const Strings& fields : go_list(suite, {"-find", "-f", "{{.ImportPath}}\t{{.Dir}}"}, flags))
    packages.push_back({fields[0], fields[1]});
  return packages;
}

/// By the import paths of the test programs.
std::map<std::string, fs::path> list_main_files(const Suite& suite, const Strings& flags) {
  const std::string format = "{{if not .ForTest}}{{.ImportPath}}\t{{range .GoFiles}}{{.}}\t{{end}}{{end}}";
  std::map<std::string, fs::path> main_files;
  for (const Strings& fields : go_list(suite, {"-test", "-f", format}, flags)) {
    // A package's own files are named from its folder, and the generated one lies in Go's cache.
    if (fields[0].ends_with(".test") && fs::path(fields[1]).is_absolute()) main_files[fields[0]] = fields[1];
  }
  return main_files;
}

/// Asking the program would run its TestMain once more than `go test` does.
Strings tests_in(const Package& package) {
  const std::string text = read_file(package.main_file);
  if (!contains(text, "var tests = []testing.InternalTest{")) {
    throw InputError("Muster cannot read this version of Go's list of the tests in " + package.import_path,
                     "run `go test` itself as a [[test]]");
  }
  Strings names;
  bool is_in_benchmarks = false;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("var ")) is_in_benchmarks = contains(line, "InternalBenchmark");
    if (line.starts_with("\t{\"") && !is_in_benchmarks) names.push_back(split(line, '"').at(1));
  }
  return names;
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

Suite suite_of(const Package& package, Suite suite) {
  if (!fs::exists(package.program))
    throw InputError(package.import_path + " has not been built", "leave out --no-build");
  suite.name = suite.name.empty() ? package.import_path : suite.name + "/" + package.import_path;
  suite.target = package.program.string();
  suite.directory = package.folder.string();
  suite.options[tests_option] = join(tests_in(package), "\n");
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
  const std::string settings = run_go(asked, {"env", "GOFLAGS", "GOEXE", "GOOS", "GOARCH"}, "cannot be read");
  Strings values = split(settings, '\n');
  values.resize(2);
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
  const std::string way = join({asked.target, settings, join(flags.build, "\n"), describe(asked.environment)}, "\n");
  const fs::path builds = module / ".muster-build" / sha256(way).substr(0, digits_of_a_build);
  // This loads every dependency, which takes as long as a build that has nothing to do.
  auto listing = std::async(std::launch::async, [&] { return list_main_files(asked, flags.build); });
  std::vector<Package> packages = list_packages(asked, flags.build);
  const std::map<fs::path, Strings> by_folder = place_programs(packages, builds, values[1]);
  if (options.build) {
    if (options.tell) options.tell("building " + fs::path(asked.target).filename().string());
    fs::create_directories(builds);
    if (const fs::path ignore = builds.parent_path() / ".gitignore"; !fs::exists(ignore)) write_file(ignore, "*\n");
    for (const auto& [folder, import_paths] : by_folder) {
      const Strings start = concatenated({"test", "-c", "-o", (folder / "").string()}, flags.build);
      const Strings arguments = concatenated(concatenated(start, flags.vet), import_paths);
      note_build(asked, go_command(asked, arguments), options);
      run_go(asked, arguments, "did not build");
    }
  }

  std::map<std::string, fs::path> main_files = listing.get();
  std::vector<Suite> suites;
  for (Package& package : packages) {
    package.main_file = main_files[package.import_path + ".test"];
    if (!package.main_file.empty()) suites.push_back(suite_of(package, common));
  }
  return suites;
}

}  // namespace muster::go
