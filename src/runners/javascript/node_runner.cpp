#include "runners/javascript/node_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <map>
#include <mutex>
#include <set>

#include "model/host_lock.h"
#include "runners/javascript/batch_reader.h"
#include "runners/toolchain/shared_deaths.h"

namespace muster::javascript {
namespace {

/// How far a suite's settings let its tests be shared out.
enum class Sharing : std::uint8_t {
  slots,     ///< Each slot keeps a process, which runs one file at a time.
  machines,  ///< Each machine has one process of the framework, with its own workers.
  none,      ///< One such process runs the whole suite.
};

enum class Coverage : std::uint8_t {
  none,
  whole,    ///< One process measures and judges it, if that runs all the files.
  divided,  ///< Each process leaves a part, and one agent combines them all.
};

/// What the hosts of one suite share on an agent.
struct NodeSuite {
  const Tool& tool;
  SuiteContext context;

  // The listing sets these before any host opens.
  Sharing sharing = Sharing::machines;
  std::size_t listed = 0;
  /// Playwright takes no order from outside, so a replay starts it again wherever the two orders part. For that, this
  /// has each selector's position in the listing. Otherwise it is empty.
  std::map<std::string, std::size_t> positions;
  Coverage coverage = Coverage::none;
  bool has_thresholds = false;

  SharedDeaths deaths;
  std::atomic<bool> owes_thresholds = false;  ///< A run of all the files broke off before they were judged.

  std::mutex mutex;
  std::unique_ptr<NodeProcess> lister;  ///< It has loaded the framework, and goes on to be its slot's first host.
  fs::path listers_scratch;

  std::unique_ptr<NodeProcess> process_for(const Slot& slot) {
    const std::scoped_lock lock(mutex);
    if (lister && slot.scratch == listers_scratch) return std::move(lister);
    return std::make_unique<NodeProcess>(tool, context, slot);
  }

  /// An agent that has no part to show still leaves a file, so that the run finds out what is missing.
  void keep_coverage_part(const Slot& slot, bool is_complete) {
    const fs::path part = slot.scratch / "coverage-part";
    const std::scoped_lock lock(mutex);
    fs::create_directories(context.partial_result.parent_path());
    std::ofstream parts(context.partial_result, std::ios::binary | std::ios::app);
    if (is_complete && fs::exists(part)) parts << read_file(part);
    if (!(parts << '\n' << std::flush)) throw Error("cannot write " + context.partial_result.string());
    fs::remove(part);
  }
};

class SlotHost final : public Host {
 public:
  explicit SlotHost(std::unique_ptr<NodeProcess> node) : node_(std::move(node)) {}

  HostEnd run(Batch& batch) override {
    while (const std::optional<std::size_t> index = batch.take_next()) {
      BatchReader reader(batch, {*index});
      const bool is_done = node_->order(
          {"run", "one", "1", batch.test(*index).name}, batch, [&](const Message& message) { reader.read(message); },
          [&](std::string_view bytes) { batch.printed(*index, bytes); });
      if (is_done) continue;
      reader.keep_last_words();
      HostEnd end = node_->broken_end();
      if (!reader.running().empty()) end.output.clear();  // The file has it already.
      return end;
    }
    return {};
  }

  bool persistent() const override { return true; }
  void close(Job& job) override { node_->finish(job); }

 private:
  std::unique_ptr<NodeProcess> node_;
};

/// Runs the tests in one process of the framework, or with no `indexes` all that it finds.
HostEnd run_in_one_process(NodeSuite& suite, const Slot& slot, Batch& batch, const std::vector<std::size_t>& indexes) {
  const bool is_replay = suite.context.scope.is_replay;
  const bool is_part = suite.coverage == Coverage::divided;
  const bool is_all = indexes.empty() || (!is_replay && !is_part && indexes.size() == suite.listed);
  Strings order{"run", is_all ? "all" : "some", std::to_string(batch.slots())};
  if (is_part) order[1] = "part";
  if (is_replay) order = {"run", "sequence", "1"};
  for (const std::size_t index : indexes)
    order.push_back(suite.tool.lists_files ? batch.test(index).name : batch.test(index).selector);
  const std::unique_ptr<NodeProcess> process = suite.process_for(slot);
  BatchReader reader(batch, indexes);
  const bool is_done = process->order(order, batch, [&](const Message& message) { reader.read(message); });
  if (is_all && suite.has_thresholds) suite.owes_thresholds = !is_done;
  if (is_part) suite.keep_coverage_part(slot, is_done);
  if (is_done) {
    process->finish(batch);
    return {};
  }
  reader.keep_last_words();
  const bool has_died = batch.wait({}, 0);  // Otherwise the agent stopped it.
  const HostEnd end = process->broken_end();
  if (has_died) suite.deaths.add(reader.running(), end);
  if (has_died && indexes.empty() && reader.running().empty())
    batch.fail(fmt::format("{} {} outside any test", suite.tool.title, end.how), end.output);
  if (indexes.empty()) reader.withdraw_waiting_tests();
  return end;
}

class MachineHost final : public Host {
 public:
  MachineHost(NodeSuite& suite, Slot slot) : suite_(suite), slot_(std::move(slot)) {}

  HostEnd run(Batch& batch) override {
    const std::vector<std::size_t> indexes = batch.take_all();
    const auto is_listed_earlier = [&](std::size_t one, std::size_t other) {
      return suite_.positions.at(batch.test(one).selector) < suite_.positions.at(batch.test(other).selector);
    };
    HostEnd end;
    for (auto first = indexes.begin(); first != indexes.end() && end.orderly;) {
      if (first != indexes.begin()) batch.new_process();
      const auto last =
          suite_.positions.empty() ? indexes.end() : std::is_sorted_until(first, indexes.end(), is_listed_earlier);
      end = run_in_one_process(suite_, slot_, batch, std::vector(first, last));
      first = last;
    }
    return end;
  }

  /// Its coverage leaves the agent only at the end. If the agent is lost before that, its files must run again.
  bool persistent() const override { return suite_.coverage == Coverage::divided; }

 private:
  NodeSuite& suite_;
  Slot slot_;
};

class NodeRunner final : public Runner {
 public:
  NodeRunner(const Tool& tool, SuiteContext context) : suite_{tool, std::move(context)} {}

  Discovery discover(const Slot& slot, Job& job) override {
    const Seconds began = steady_now();
    auto process = std::make_unique<NodeProcess>(suite_.tool, suite_.context, slot);
    Discovery discovery;
    if (!list(*process, job, discovery)) return {};
    if (suite_.has_thresholds && is_isolated()) {
      job.fail("its coverage thresholds need all the files in one process", "hint: leave out --isolate, or coverage");
      return {};
    }
    settle_coverage();
    place(discovery.tests, slot);
    discovery.one_at_a_time = suite_.sharing == Sharing::slots;
    discovery.start_up_s = steady_now() - began;
    suite_.listed = discovery.tests.size();
    if (suite_.context.scope.is_replay && !suite_.tool.lists_files) {
      for (const TestCase& test : discovery.tests) suite_.positions.emplace(test.selector, suite_.positions.size());
    }
    // Playwright's command serves a process only once.
    if (!suite_.tool.lists_files || slot.environment.contains(observed_variable)) return discovery;
    const std::scoped_lock lock(suite_.mutex);
    suite_.lister = std::move(process);
    suite_.listers_scratch = slot.scratch;
    return discovery;
  }

  /// Playwright would load every test file once more for a listing.
  std::optional<Constraints> offer_unlisted_run(const Slot& slot) override {
    return suite_.tool.lists_files ? std::nullopt : std::optional(whole_machine(slot));
  }

  HostEnd run_unlisted(const Slot& slot, Batch& batch) override { return run_in_one_process(suite_, slot, batch, {}); }

  Discovery discover_rest(const Slot& slot, Job& job, const Strings& finished) override {
    Discovery discovery = discover(slot, job);
    const std::set<std::string> names(finished.begin(), finished.end());
    std::erase_if(discovery.tests, [&](const TestCase& test) { return names.contains(test.name); });
    return discovery;
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    if (suite_.sharing == Sharing::slots) return std::make_unique<SlotHost>(suite_.process_for(slot));
    return std::make_unique<MachineHost>(suite_, slot);
  }

  void close(Job& job) override {
    suite_.lister.reset();
    suite_.deaths.report(job);
    if (suite_.owes_thresholds) job.fail("its coverage thresholds were not judged, as its process was cut short", {});
  }

  void combine(const std::vector<fs::path>& partial_results, const Slot& slot, Job& job) override {
    NodeProcess process(suite_.tool, suite_.context, slot);
    if (Discovery unused; !list(process, job, unused)) return;
    Strings order{"combine"};
    for (const fs::path& file : partial_results) order.push_back(slot.launcher.paths_inside(file.string()));
    std::string obstacle;
    const auto read = [&](const Message& message) {
      if (message.is("unmerged")) obstacle = message.text(0);
    };
    if (!process.order(order, job, read)) {
      const HostEnd end = process.broken_end();
      return job.fail(fmt::format("{} {} while combining the coverage", suite_.tool.title, end.how), end.output);
    }
    process.finish(job);
    if (obstacle.empty()) return;
    if (suite_.has_thresholds) throw Error(obstacle);
    job.note("there is no coverage report: " + obstacle);
  }

 private:
  bool list(NodeProcess& process, Job& job, Discovery& discovery) {
    if (process.order({"list"}, job, [&](const Message& message) { read_listing(message, discovery); })) return true;
    const HostEnd end = process.broken_end();
    job.fail(fmt::format("{} {} while listing its tests", suite_.tool.title, end.how), end.output);
    return false;
  }

  /// A run that may lack some files keeps them together, so that thresholds are judged if it has them all after all.
  void settle_coverage() {
    if (suite_.coverage == Coverage::none) return;
    const RunScope& scope = suite_.context.scope;
    const bool has_all_files = scope.filter.empty() && scope.names.empty() && !scope.is_shard && !scope.is_replay;
    const bool may_spread = !suite_.context.partial_result.empty() && !scope.keeps_sources_whole && !is_isolated();
    if (!has_all_files || !may_spread || suite_.sharing == Sharing::none) suite_.coverage = Coverage::whole;
    suite_.sharing = suite_.coverage == Coverage::whole ? Sharing::none : Sharing::machines;
  }

  bool is_isolated() const {
    const Isolation isolation = suite_.context.suite.isolation;
    return isolation == Isolation::test || isolation == Isolation::group;
  }

  void read_listing(const Message& message, Discovery& discovery) {
    if (message.is("file") || message.is("test")) discovery.tests.push_back(listed_test(message));
    discovery.filtered |= message.is("optional");
    if (message.is("coverage")) suite_.coverage = message.text(0) == "divisible" ? Coverage::divided : Coverage::whole;
    suite_.has_thresholds |= message.is("thresholds");
    if (message.is("sharing") && message.text(0) == "slots") suite_.sharing = Sharing::slots;
    if (message.is("sharing") && message.text(0) == "none") suite_.sharing = Sharing::none;
  }

  /// Two suites of one tool on a machine would often want the same port.
  Constraints whole_machine(const Slot& slot) const {
    return {.slots = slot.count, .locks = {host_lock(std::string(suite_.tool.title), false)}};
  }

  void place(std::vector<TestCase>& tests, const Slot& slot) const {
    if (suite_.sharing == Sharing::slots) return;
    const auto placement = std::make_shared<Constraints>(whole_machine(slot));
    for (TestCase& test : tests) {
      test.constraints = placement;
      if (suite_.sharing == Sharing::none && !is_isolated()) test.together = "suite";
      if (suite_.context.suite.isolation == Isolation::test) test.together.clear();
    }
  }

  NodeSuite suite_;
};

}  // namespace

std::unique_ptr<Runner> make_node_runner(const Tool& tool, SuiteContext context) {
  return std::make_unique<NodeRunner>(tool, std::move(context));
}

}  // namespace muster::javascript
