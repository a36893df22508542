#include "runners/go/go.h"

#include <fmt/core.h>

#include "runners/follow.h"
#include "runners/go/packages.h"
#include "runners/go/transcript.h"
#include "runners/toolchain/build_tool.h"
#include "runners/toolchain/name_chunks.h"
#include "runners/toolchain/shared_deaths.h"

namespace muster {
namespace go {
namespace {

platform::Command package_command(const Suite& suite, const Slot& slot, const Strings& flags) {
  // Without this flag, a test that exits with 0 would end the program as if all had passed.
  const Strings start{suite.target, "-test.paniconexit0"};
  return {concatenated(concatenated(start, flags), suite.arguments), suite.directory, slot.environment};
}

class PackageHost final : public Host {
 public:
  PackageHost(const Suite& suite, Slot slot, SharedDeaths& deaths)
      : suite_(suite), slot_(std::move(slot)), deaths_(deaths) {}

  HostEnd run(Batch& batch) override {
    const std::vector<std::size_t> indexes = batch.take_all();
    if (indexes.empty()) return {};
    if (indexes.size() == items_of_option(suite_, tests_option).size()) return run_program(batch, indexes, {});
    HostEnd end;
    for (const std::vector<std::size_t>& chunk : chunks_for_command_lines(indexes, batch)) {
      Strings names;
      for (const std::size_t index : chunk) names.push_back(batch.test(index).name);
      batch.new_process();
      end = run_program(batch, chunk, {fmt::format("-test.run=^({})$", join(names, "|"))});
      if (!end.orderly) break;
    }
    return end;
  }

 private:
  HostEnd run_program(Batch& batch, const std::vector<std::size_t>& indexes, const Strings& selection) {
    Transcript transcript(batch, indexes);
    platform::Process process =
        slot_.launcher.start(package_command(suite_, slot_, concatenated({"-test.v=test2json"}, selection)));
    const bool ended = follow(process, batch, [&](std::string_view bytes) { transcript.add(bytes); });
    HostEnd end = transcript.end(ended ? std::optional(process.kill()) : std::nullopt);
    if (ended && !end.orderly) deaths_.add(transcript.running(), end);
    return end;
  }

  const Suite& suite_;
  Slot slot_;
  SharedDeaths& deaths_;
};

class PackageRunner final : public Runner {
 public:
  explicit PackageRunner(Suite suite) : suite_(std::move(suite)) {}

  Discovery discover(const Slot& slot, Job& job) override {
    // As under `go test`, a package may hold only benchmarks or helpers.
    Discovery discovery{.filtered = true};
    for (std::string& name : items_of_option(suite_, tests_option)) {
      discovery.tests.push_back({.name = std::move(name),
                                 .group = suite_.name,
                                 .together = suite_.isolation == Isolation::test ? "" : "package",
                                 .case_separator = "/"});
    }
    if (discovery.tests.empty()) run_without_tests(slot, job);
    return discovery;
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    return std::make_unique<PackageHost>(suite_, slot, deaths_);
  }

  void close(Job& job) override { deaths_.report(job); }

 private:
  /// Its TestMain or an `init` may fail all the same.
  void run_without_tests(const Slot& slot, Job& job) const {
    const platform::Completed done = run_in_job(slot.launcher, package_command(suite_, slot, {}), job);
    if (done.timed_out || !done.status.succeeded())
      job.fail("the test program " + (done.timed_out ? "hung" : describe(done.status)), done.output);
  }

  Suite suite_;
  SharedDeaths deaths_;
};

/// Looks where the pattern "./..." does.
bool holds_test_files(const fs::path& folder) {
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, unreadable), end;
       entry != end; entry.increment(unreadable)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name.starts_with('_') || name == "testdata" || name == "vendor" ||
        name == "node_modules" ||
        (entry->is_directory(unreadable) && fs::exists(entry->path() / "go.mod", unreadable))) {
      entry.disable_recursion_pending();
    } else if (name.ends_with("_test.go")) {
      return true;
    }
  }
  return false;
}

bool is_folder_with_tests(const fs::path& target) {
  return fs::is_directory(target) && !folder_holding(target, "go.mod").empty() && holds_test_files(target);
}

void ship_package(const Suite& suite, Shipment& shipment) {
  const fs::path module = suite.options.at(module_option);
  shipment.add_root(module);
  if (may_ship_whole(module, suite.files))
    shipment.add_project(module, [](const fs::path& folder) { return folder.filename() == ".muster-build"; });
  shipment.add(suite.directory);
  shipment.add_program(suite.target);
}

}  // namespace
}  // namespace go

Framework go_framework() {
  return {.name = "go",
          .recognises = go::is_folder_with_tests,
          .expand = go::build_packages,
          .ship = go::ship_package,
          .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<go::PackageRunner>(std::move(context.suite));
          }};
}

}  // namespace muster
