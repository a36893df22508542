// Most .NET hosts buffer their events, so a crash takes the last results with it and the test that seems to be running
// may be innocent. A test is therefore blamed only once it has crashed alone.

#include "runners/dotnet/batch_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "runners/blame.h"
#include "runners/dotnet/result_matcher.h"

namespace muster::dotnet {
namespace {

/// After this many, the fault is in the suite's start and not in its tests.
constexpr unsigned most_fruitless_crashes = 3;

constexpr std::string_view unstable_rows_advice =
    "If it is a data row, its source gives other values in each process: give the rows fixed values or names";

using Positions = Catalogue::Positions;

struct Part {
  Positions tests;
  bool with_siblings = false;  ///< Asks for all rows of their methods, to find rows that have changed places.
};

/// How one host ended.
struct Ending {
  Remarks remarks;
  bool stopped = false;
  bool exact = false;  ///< `running` is certain.
  bool fresh = false;  ///< It had run nothing before.
  Positions running;
  std::optional<platform::ExitStatus> status;
  std::string output;

  std::string how() const { return status ? platform::describe(*status) : "stopped answering"; }
};

class BatchRun {
 public:
  BatchRun(const Catalogue& catalogue, const Launch& launch, WarmHost& warm_host, Batch& batch,
           std::atomic<unsigned>& fruitless_crashes)
      : catalogue_(catalogue),
        launch_(launch),
        warm_host_(warm_host),
        batch_(batch),
        fruitless_crashes_(fruitless_crashes) {}

  HostEnd run() {
    queue(take_tests());
    while (!parts_.empty()) {
      const Part part = std::move(parts_.front());
      parts_.pop_front();
      const Ending ending = run_host(part);
      report_remarks(ending);
      const bool hopeless =
          !ending.remarks.completed && (!ending.remarks.greeted || fruitless_crashes_ >= most_fruitless_crashes);
      if (ending.stopped || hopeless) {
        report_unexplained_crash();
        if (ending.running.size() == 1) batch_.printed(open_.at(ending.running.front()), ending.output);
        return {.orderly = false, .how = ending.how(), .output = ending.running.size() == 1 ? "" : ending.output};
      }
      if (ending.remarks.completed) {
        account_for_missing(part, ending);
      } else {
        narrow_down(part, ending);
      }
    }
    report_unexplained_crash();
    return {};
  }

 private:
  Positions take_tests() {
    Positions positions;
    for (const std::size_t index : batch_.take_all()) {
      if (const auto position = catalogue_.find(batch_.test(index).name)) {
        open_.emplace(*position, index);
        positions.push_back(*position);
      } else {
        batch_.finished(index,
                        {.message = fmt::format("this agent's listing has no such test. {}", unstable_rows_advice)});
      }
    }
    return positions;
  }

  /// Parts run last in, first out, so that a crash is tracked down before anything else.
  void queue(Positions tests, bool with_siblings = false) {
    if (!tests.empty()) parts_.push_front({std::move(tests), with_siblings});
  }

  Positions still_open(Positions tests) const {
    std::erase_if(tests, [&](std::size_t position) { return !open_.contains(position); });
    return tests;
  }

  Positions with_siblings(const Positions& tests) const {
    std::set<std::size_t> rows;
    for (const std::size_t position : tests) {
      if (!rows.contains(position))
        rows.insert(catalogue_.siblings(position).begin(), catalogue_.siblings(position).end());
    }
    return {rows.begin(), rows.end()};
  }

  Strings units_of(const Part& part) const {
    Strings units;
    for (const std::size_t position : still_open(part.tests)) {
      const TestCase& test = batch_.test(open_.at(position));
      units.push_back(test.together.empty() ? test.name : test.together);
    }
    return units;
  }

  Ending run_host(const Part& part) {
    std::vector<const FoundTest*> selection;
    for (const std::size_t position : part.with_siblings ? with_siblings(part.tests) : still_open(part.tests)) {
      selection.push_back(&catalogue_[position]);
    }
    // To a host, an empty selection means everything.
    if (selection.empty()) return {.remarks = {.greeted = true, .completed = true}};

    std::unique_ptr<HostSession> session = warm_host_.take(units_of(part), batch_);
    const bool fresh = !session;
    if (fresh) {
      batch_.new_process();
      session = open_session(launch_, batch_);
    }
    Connection& connection = session->connection();
    std::function<std::string()> raw_output;
    if (launch_.module.framework == TestFramework::xunit) {  // The others capture the console.
      raw_output = [&] { return connection.take_output(); };
    }
    ResultMatcher matcher(catalogue_, launch_.module.protocol, open_, batch_, raw_output);
    session->run(selection, [&](const Update& update) { matcher.add(update); });
    Ending ending{.remarks = session->take_remarks(), .exact = session->reports_at_once(), .fresh = fresh};
    if (ending.remarks.completed) matcher.finish();
    report_unasked(part, matcher.unasked());
    if (matcher.any_result()) fruitless_crashes_ = 0;
    ending.running = {matcher.running().begin(), matcher.running().end()};
    if (ending.remarks.completed && !connection.stopped() && warm_host_.is_allowed()) {
      warm_host_.keep(std::move(session));
      return ending;
    }

    ending.status = session->end();
    ending.stopped = connection.stopped();
    ending.output = connection.take_output();
    if (!ending.remarks.greeted) throw_if_runtime_missing(launch_.module, ending.output);
    return ending;
  }

  /// Rows of one method cannot always be asked for apart, and TUnit runs what a test depends on. Those have their
  /// verdicts from another host.
  void report_unasked(const Part& part, const std::map<std::size_t, Outcome>& unasked) {
    if (unasked.empty()) return;
    const Positions rows = with_siblings(part.tests);
    Strings names;
    for (const auto& [position, outcome] : unasked) {
      const bool is_dependency = launch_.module.framework == TestFramework::tunit && outcome == Outcome::passed;
      if (!is_dependency && !std::ranges::binary_search(rows, position)) names.push_back(catalogue_.name(position));
    }
    if (!names.empty()) batch_.fail("the test host ran tests that were not asked for", join(names, "\n"));
  }

  void report_remarks(const Ending& ending) {
    for (const std::string& file : ending.remarks.attachments) batch_.attach(std::nullopt, file);
    if (!ending.remarks.errors.empty()) {
      batch_.fail("the test framework reported an error outside any test", join(ending.remarks.errors, "\n"));
    }
    if (ending.remarks.completed && !ending.stopped && ending.status && !ending.status->succeeded()) {
      fail_after_last_test(batch_, ending.how(), ending.output);
    }
  }

  void account_for_missing(const Part& part, const Ending& ending) {
    const Positions missing = still_open(part.tests);
    const std::set<std::size_t> asked(part.tests.begin(), part.tests.end());
    const bool may_have_moved =
        launch_.module.protocol == Protocol::testing_platform && !part.with_siblings &&
        !std::ranges::all_of(with_siblings(missing), [&](std::size_t row) { return asked.contains(row); });
    if (may_have_moved) {
      queue(missing, true);
      return;
    }
    for (const std::size_t position : missing) {
      const std::size_t index = open_.extract(position).mapped();
      batch_.printed(index, join(ending.remarks.warnings, "\n"));
      batch_.finished(index,
                      {.message = fmt::format("its framework listed it but did not run it. {}", unstable_rows_advice)});
    }
  }

  void narrow_down(const Part& part, const Ending& ending) {
    Positions unfinished = still_open(part.tests);
    if (unfinished.empty()) {
      fail_after_last_test(batch_, ending.how(), ending.output);
      return;
    }
    const bool was_alone = part.tests.size() == 1 && ending.fresh;
    if (was_alone || (ending.exact && ending.running.size() == 1)) {
      blame(was_alone ? unfinished.front() : ending.running.front(), ending);
      queue(still_open(unfinished), part.with_siblings);
      return;
    }
    if (!unexplained_) unexplained_ = ending;
    for (const std::size_t suspect : ending.running) batch_.ended(open_.at(suspect));
    if (ending.running.empty()) {
      const auto middle = unfinished.begin() + static_cast<std::ptrdiff_t>(unfinished.size() / 2);
      queue({middle, unfinished.end()}, part.with_siblings);
      queue({unfinished.begin(), middle}, part.with_siblings);
      return;
    }
    std::erase_if(unfinished, [&](std::size_t position) { return std::ranges::count(ending.running, position) > 0; });
    queue(std::move(unfinished), part.with_siblings);
    for (const std::size_t suspect : ending.running) queue({suspect}, part.with_siblings);
  }

  void blame(std::size_t position, const Ending& ending) {
    const std::size_t index = open_.extract(position).mapped();
    blame_for_crash(batch_, index, ending.how(), ending.output);
    if (ending.running.empty()) ++fruitless_crashes_;
    unexplained_.reset();
  }

  void report_unexplained_crash() {
    if (!unexplained_) return;
    batch_.fail(
        fmt::format("a test host {}, but none of its tests did that when they were run apart", unexplained_->how()),
        unexplained_->output);
  }

  const Catalogue& catalogue_;
  const Launch& launch_;
  WarmHost& warm_host_;
  Batch& batch_;
  std::atomic<unsigned>& fruitless_crashes_;
  OpenTests open_;
  std::deque<Part> parts_;
  std::optional<Ending> unexplained_;
};

}  // namespace

HostEnd run_batch(const Catalogue& catalogue, const Launch& launch, WarmHost& warm_host, Batch& batch,
                  std::atomic<unsigned>& fruitless_crashes) {
  return BatchRun(catalogue, launch, warm_host, batch, fruitless_crashes).run();
}

}  // namespace muster::dotnet
