#include "runners/cargo/cargo.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "model/host_lock.h"
#include "runners/cargo/hosts.h"
#include "runners/cargo/libtest.h"
#include "runners/cargo/workspace.h"
#include "runners/follow.h"
#include "runners/toolchain/build_tool.h"

namespace muster {
namespace cargo {
namespace {

class CargoRunner final : public Runner {
 public:
  explicit CargoRunner(SuiteContext context) : context_(std::move(context)) {}

  Discovery discover(const Slot& slot, Job& job) override {
    // As under Cargo, a target may have no tests.
    Discovery discovery{.filtered = true};
    if (has_option(doc_tests_option)) {
      if (!slot.launcher.find_program("cargo", slot.environment))
        throw Unavailable("doc tests need `cargo`, which is not on the PATH",
                          "install Rust there, or add `-- --tests`");
      discovery.tests.push_back({.name = "doc tests", .case_separator = " > "});
    } else if (has_option(own_harness_option)) {
      discovery.tests.push_back({.name = context_.suite.name});
    } else {
      discovery.tests = list(slot, job);
    }
    listed_ = discovery.tests.size();
    place(discovery.tests, slot);
    return discovery;
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    if (has_option(doc_tests_option) || has_option(own_harness_option)) return open_command_host(context_, slot);
    return open_program_host(context_, slot, listed_, deaths_);
  }

  void close(Job& job) override { deaths_.report(job); }

 private:
  bool has_option(const char* option) const { return context_.suite.options.contains(option); }

  std::vector<TestCase> list(const Slot& slot, Job& job) const {
    const Strings arguments = concatenated({"--list", "--format=terse"}, context_.suite.arguments);
    const platform::Completed done = run_keeping_output(slot.launcher, program_command(context_, slot, arguments), job);
    if (done.timed_out || !done.status.succeeded()) {
      const std::string how = done.timed_out ? "hung" : describe(done.status);
      job.fail(fmt::format("the test program {} while listing its tests", how), done.output);
      return {};
    }
    std::vector<TestCase> tests;
    for (const std::string& name : listed_names(done.output)) {
      const std::size_t last = name.rfind("::");
      tests.push_back({.name = name, .group = last == std::string::npos ? "" : name.substr(0, last)});
    }
    return tests;
  }

  /// Tests may guard a file or a port with a lock that holds only within their process. So, as under Cargo, a machine
  /// runs one program at a time, on several threads.
  void place(std::vector<TestCase>& tests, const Slot& slot) const {
    const Suite& suite = context_.suite;
    const bool is_divided = has_option("spread") || suite.isolation == Isolation::test;
    if (is_divided && !has_option(doc_tests_option) && !has_option(threads_option)) return;
    const auto placement = std::make_shared<Constraints>(Constraints{.slots = slot.count});
    if (has_option(threads_option)) placement->slots = std::stoul(suite.options.at(threads_option));
    if (!is_divided || has_option(threads_option)) placement->locks = {host_lock("Cargo", false)};
    // Tests that ask for one thread may count on their order.
    const bool is_serial = has_option(threads_option) && placement->slots == 1 && suite.isolation != Isolation::test;
    for (TestCase& test : tests) {
      test.constraints = placement;
      if (is_serial) test.together = "program";
    }
  }

  SuiteContext context_;
  std::atomic<std::size_t> listed_ = 0;
  SharedDeaths deaths_;
};

bool is_cargo_target(const fs::path& target) {
  std::error_code unreadable;
  return fs::is_regular_file(target / "Cargo.toml", unreadable);
}

void ship_workspace(const Suite& suite, Shipment& shipment) {
  const fs::path root = suite.options.at(root_option);
  const fs::path builds = suite.options.at(builds_option);
  shipment.add_root(root);
  if (may_ship_whole(root, suite.files))
    shipment.add_project(root, [&](const fs::path& folder) { return folder == builds; });
  if (suite.options.contains(doc_tests_option)) {
    if (fs::exists(root / "Cargo.lock")) shipment.add(root / "Cargo.lock");
    return;
  }
  if (!is_within(builds, root)) shipment.add_root(builds);
  shipment.add(suite.directory);
  shipment.add_program(suite.target);
  // CARGO_TARGET_TMPDIR is compiled into tests.
  if (fs::is_directory(builds / "tmp")) shipment.add(builds / "tmp");
  for (const std::string& output : items_of_option(suite, outputs_option)) {
    if (fs::exists(output)) shipment.add_tree(output);
  }
}

}  // namespace
}  // namespace cargo

Framework cargo_framework() {
  return {.name = "cargo",
          .options = {"spread"},
          .recognises = cargo::is_cargo_target,
          .expand = cargo::build_workspace,
          .ship = cargo::ship_workspace,
          .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<cargo::CargoRunner>(std::move(context));
          }};
}

}  // namespace muster
