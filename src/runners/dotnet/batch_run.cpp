// Most .NET hosts buffer their events, so a crash takes the last results with it and the test that seems to be running
// may be innocent. A test is therefore blamed only once it has crashed alone.

#include "runners/dotnet/batch_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "runners/blame.h"
#include "runners/dotnet/arrange/selection.h"
#include "runners/dotnet/coverage_files.h"
#include "runners/dotnet/dotnet.h"
#include "runners/dotnet/protocols/data_collector.h"
#include "runners/dotnet/result_matcher.h"

namespace muster::dotnet {
namespace {

/// After this many, the fault is in the suite's start and not in its tests.
constexpr unsigned most_fruitless_crashes = 3;

constexpr std::string_view unstable_rows_advice =
    "If it is a data row, its source gives another number of rows in each process";

using Positions = Catalogue::Positions;

struct Part {
  Positions tests;
  bool is_second_try =
      false;  ///< Asks in other terms, and for all rows of their methods, to find rows that have changed.
};

struct Ending : HostEnding {
  bool fresh = false;  ///< It had run nothing before.
  bool ran_all = false;
  Positions suspects;  ///< The positions of those that were running.
};

class BatchRun {
 public:
  BatchRun(const AssemblyState& assembly, const Slot& slot, std::optional<unsigned> threads, WarmHost& warm_host,
           Batch& batch, std::optional<HostEnding> earlier_crash)
      : assembly_(assembly),
        setup_(assembly.setup),
        catalogue_(assembly.catalogue),
        slot_(slot),
        threads_(threads),
        warm_host_(warm_host),
        batch_(batch),
        fruitless_crashes_(assembly.fruitless_crashes),
        unexplained_(std::move(earlier_crash)) {}

  HostEnd run() {
    queue(take_tests());
    while (!parts_.empty()) {
      const Part part = std::move(parts_.front());
      parts_.pop_front();
      const Ending ending = run_host(part);
      report_remarks(batch_, ending);
      const bool hopeless =
          !ending.remarks.completed && (!ending.remarks.greeted || fruitless_crashes_ >= most_fruitless_crashes);
      if (ending.stopped || hopeless) {
        report_unexplained_crash();
        return broken_end(batch_, ending);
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
    const std::vector<std::size_t> indexes = batch_.take_all();
    std::vector<std::string_view> names;
    names.reserve(indexes.size());
    for (const std::size_t index : indexes) names.emplace_back(batch_.test(index).name);
    Positions positions;
    auto next = indexes.begin();
    for (const std::optional<std::size_t> position : catalogue_.find(names)) {
      const std::size_t index = *next++;
      if (position) {
        open_.emplace(*position, index);
        positions.push_back(*position);
      } else if (catalogue_.hiding_row(batch_.test(index).name)) {
        batch_.finished(index,
                        {.outcome = Outcome::not_run, .message = "it cannot run again without its sibling rows"});
      } else {
        batch_.finished(index,
                        {.message = fmt::format("this agent's listing has no such test. {}", unstable_rows_advice)});
      }
    }
    return positions;
  }

  /// Parts run last in, first out, so that a crash is tracked down before anything else.
  void queue(Positions tests, bool is_second_try = false) {
    if (!tests.empty()) parts_.push_front({std::move(tests), is_second_try});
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
    std::erase_if(rows, [&](std::size_t row) { return catalogue_[row].is_explicit && !open_.contains(row); });
    return {rows.begin(), rows.end()};
  }

  bool is_selected(std::size_t position) const {
    return assembly_.is_selected.empty() || assembly_.is_selected[position];
  }

  /// Whether the run has all the rows of its method, so that a host may be asked for them together.
  bool has_selected_siblings(std::size_t position) const {
    return std::ranges::all_of(catalogue_.siblings(position),
                               [&](std::size_t row) { return is_selected(row) || catalogue_[row].is_explicit; });
  }

  Strings units_of(const Part& part) const {
    Strings units;
    for (const std::size_t position : still_open(part.tests)) {
      const TestCase& test = batch_.test(open_.at(position));
      units.push_back(test.together.empty() ? test.name : test.together);
    }
    return units;
  }

  /// Whether a host that is asked for nothing in particular runs just these.
  bool is_everything(const Positions& tests) const {
    const auto is_explicit = [&](std::size_t position) { return catalogue_[position].is_explicit; };
    return tests.size() == assembly_.tests_in_a_plain_run && !setup_.only_explicit && setup_.suite.order.empty() &&
           setup_.scope.names.empty() && std::ranges::none_of(tests, is_explicit) &&
           (setup_.module.framework != TestFramework::tunit || setup_.scope.filter.empty());
  }

  Selection selection_for(const Part& part, const Positions& asked) const {
    if (!part.is_second_try) return select(catalogue_, setup_, asked, Naming::widest);
    const bool was_by_name =
        still_open(part.tests).size() == asked.size() && !catalogue_[asked.front()].method_is_guessed;
    return select(catalogue_, setup_, asked, was_by_name ? Naming::rows : Naming::methods);
  }

  /// Building every fixture can cost more than running a few, and takes in the code of all their data sources.
  Request request_for(const Part& part, const Selection& selection) const {
    const auto names_its_method = [](const FoundTest* test) {
      return test->full_name.starts_with(test->fixture + "." + test->method);
    };
    // The library is new in NUnit 4. Earlier versions may leave out set-up fixtures too.
    const bool can_load_some = !part.is_second_try && std::ranges::all_of(selection.tests, names_its_method) &&
                               fs::exists(setup_.module.folder() / "nunit.framework.legacy.dll");
    return can_load_some && setup_.suite.options.contains(apart_option) ? Request::load_some : Request::run_some;
  }

  Ending run_host(const Part& part) {
    const Positions asked = part.is_second_try ? with_siblings(still_open(part.tests)) : still_open(part.tests);
    // To a host, an empty selection means everything.
    if (asked.empty()) return {{.remarks = {.greeted = true, .completed = true}}};
    const bool runs_all = !part.is_second_try && is_everything(asked);
    const Selection selection = runs_all ? Selection() : selection_for(part, asked);
    Launch launch = prepare_launch(setup_, slot_, runs_all ? Request::run_all : request_for(part, selection), threads_);
    launch.arguments.insert(launch.arguments.end(), selection.arguments.begin(), selection.arguments.end());

    std::optional<DataCollector> collector;
    std::unique_ptr<HostSession> session = warm_host_.take(units_of(part), batch_);
    const bool fresh = !session;
    if (fresh) {
      batch_.new_process();
      if (setup_.collector != CoverageCollector::none) collector.emplace(launch);
      session = open_session(launch, batch_);
    }
    Connection& connection = session->connection();
    if (collector) collector->host_started(connection.process_id());
    Ending ending = follow(*session, selection, asked, runs_all);
    ending.fresh = fresh;
    if (ending.remarks.completed && !connection.stopped() && warm_host_.is_allowed()) {
      warm_host_.keep(std::move(session));
      return ending;
    }

    end_host(*session, setup_.module, ending);
    take_coverage(collector, ending);
    return ending;
  }

  Ending follow(HostSession& session, const Selection& selection, const Positions& asked, bool runs_all) {
    const TestModule& module = setup_.module;
    ResultMatcher::Terms terms{
        .ids_are_exact = module.protocol == Protocol::vstest && !runs_all && selection.suites.empty(),
        .methods_overlap = (assembly_.methods_overlap && threads_ != 1U) || module.hides_explicit_tests,
        .may_repeat = assembly_.may_repeat,
        .raw_output = [&](const Update& update) { return raw_output_for(update, session, module); }};
    Attachments attachments(slot_, batch_);
    ResultMatcher matcher(catalogue_, open_, batch_, attachments, std::move(terms));
    session.run(selection, asked.size(), [&](const Update& update) { matcher.add(update); });
    Ending ending{{.remarks = session.take_remarks()}};
    ending.running_is_certain = session.reports_at_once();
    ending.ran_all = runs_all;
    if (ending.remarks.completed) {
      const std::set<std::size_t> whole = of_whole_methods(asked);
      matcher.finish([&](std::size_t row) { return whole.contains(row); });
      report_strangers(matcher.strangers());
    }
    report_unasked(asked, matcher.unasked());
    if (matcher.any_result()) fruitless_crashes_ = 0;
    ending.suspects = {matcher.running().begin(), matcher.running().end()};
    for (const std::size_t suspect : ending.suspects) ending.running.push_back(open_.at(suspect));
    return ending;
  }

  /// Those of `tests` whose siblings are all among them too.
  std::set<std::size_t> of_whole_methods(const Positions& tests) const {
    const std::set<std::size_t> asked(tests.begin(), tests.end());
    const auto is_there = [&](std::size_t row) { return asked.contains(row) || catalogue_[row].is_explicit; };
    std::set<std::size_t> seen;
    std::set<std::size_t> whole;
    for (const std::size_t position : tests) {
      const Positions& rows = catalogue_.siblings(position);
      if (!seen.insert(rows.front()).second || !std::ranges::all_of(rows, is_there)) continue;
      std::ranges::copy_if(rows, std::inserter(whole, whole.end()),
                           [&](std::size_t row) { return asked.contains(row); });
    }
    return whole;
  }

  void take_coverage(std::optional<DataCollector>& collector, const Ending& ending) {
    const Strings files = collector ? collector->finish() : Strings();
    keep_coverage(files, setup_, assembly_.artifacts);
    if (!ending.remarks.completed || ending.stopped) return;
    if (collector && files.empty()) batch_.fail("its coverage collector wrote no report", collector->remarks());
    if (std::ranges::count(setup_.suite.arguments, "--coverage") > 0 && ending.remarks.attachments.empty()) {
      batch_.fail("--coverage wrote no report", ending.output);
    }
  }

  /// A row that ran in the place of one that is still open is left to the second try, if the run has the whole method.
  void report_strangers(const std::map<std::string, std::vector<Stranger>>& strangers) {
    Strings names;
    for (const auto& [method, rows] : strangers) {
      const Positions open = still_open(catalogue_.siblings(rows.front().test));
      if (!open.empty() && has_selected_siblings(open.front())) continue;
      for (const auto& [test, update] : rows) {
        if (update.outcome != Outcome::skipped)
          names.push_back(join_lines(spell_name(test, true), update.result().message));
      }
    }
    if (!names.empty()) batch_.fail("the test host ran tests that its listing does not have", join(names, "\n"));
  }

  /// Rows of one method cannot always be asked for apart, and TUnit runs what a test depends on. Those have their
  /// verdicts from another host. A row that the run does not have is an error.
  void report_unasked(const Positions& asked, const std::map<std::size_t, Outcome>& unasked) {
    if (unasked.empty()) return;
    const Positions rows = with_siblings(asked);
    Strings names;
    for (const auto& [position, outcome] : unasked) {
      const bool is_sibling = std::ranges::binary_search(rows, position);
      const bool is_dependency = setup_.module.framework == TestFramework::tunit && outcome == Outcome::passed;
      if (is_sibling ? !is_selected(position) : !is_dependency) names.push_back(catalogue_.name(position));
    }
    if (!names.empty()) batch_.fail("the test host ran tests that were not asked for", join(names, "\n"));
  }

  void give_up(std::size_t position, std::string reason) {
    batch_.finished(open_.extract(position).mapped(), {.outcome = Outcome::not_run, .message = std::move(reason)});
  }

  void account_for_missing(const Part& part, const Ending& ending) {
    const Positions missing = still_open(part.tests);
    if (missing.empty()) return;
    // The error fails the run, and says why.
    if (!ending.remarks.errors.empty()) {
      for (const std::size_t position : missing) give_up(position, "its framework met an error, and did not run it");
      return;
    }
    // MSTest and xUnit hand VSTest's host the row itself. The others must find it in a listing of their own.
    const bool may_have_changed =
        setup_.module.protocol == Protocol::testing_platform || setup_.module.framework == TestFramework::nunit;
    const std::set<std::size_t> whole = of_whole_methods(part.tests);
    const bool saw_all_rows = setup_.module.framework != TestFramework::xunit &&
                              with_siblings(missing).size() > missing.size() &&
                              std::ranges::all_of(missing, [&](std::size_t row) { return whole.contains(row); });
    if (may_have_changed && !saw_all_rows && !ending.ran_all && !part.is_second_try) {
      try_with_siblings(missing);
      return;
    }
    for (const std::size_t position : missing) {
      const std::size_t index = open_.extract(position).mapped();
      batch_.printed(index, join(ending.remarks.warnings, "\n"));
      batch_.finished(index,
                      {.message = fmt::format("its framework listed it but did not run it. {}", unstable_rows_advice)});
    }
  }

  /// A row that the host did not find under its listed values can be had only with the rest of its method.
  void try_with_siblings(const Positions& missing) {
    Positions second_try;
    for (const std::size_t position : missing) {
      if (has_selected_siblings(position)) {
        second_try.push_back(position);
      } else {
        give_up(position,
                "its method's rows change from one process to the next, so they run only together. Select the whole "
                "method");
      }
    }
    queue(std::move(second_try), true);
  }

  void narrow_down(const Part& part, Ending ending) {
    Positions unfinished = still_open(part.tests);
    if (unfinished.empty()) {
      fail_after_last_test(batch_, ending.how(), ending.output);
      return;
    }
    if (part.tests.size() == 1 && ending.fresh) {
      if (ending.running.empty()) ++fruitless_crashes_;
      ending.running = {open_.at(unfinished.front())};
      ending.running_is_certain = true;
    }
    if (const std::optional<std::size_t> culprit = settle_crash(batch_, ending)) {
      std::erase_if(open_, [&](const auto& test) { return test.second == *culprit; });
      unexplained_.reset();
      queue(still_open(unfinished), part.is_second_try);
      return;
    }
    if (!unexplained_) unexplained_ = static_cast<const HostEnding&>(ending);
    if (ending.suspects.empty()) {
      const auto middle = unfinished.begin() + static_cast<std::ptrdiff_t>(unfinished.size() / 2);
      queue({middle, unfinished.end()}, part.is_second_try);
      queue({unfinished.begin(), middle}, part.is_second_try);
      return;
    }
    std::erase_if(unfinished, [&](std::size_t position) { return std::ranges::count(ending.suspects, position) > 0; });
    queue(std::move(unfinished), part.is_second_try);
    for (const std::size_t suspect : ending.suspects) queue({suspect}, part.is_second_try);
  }

  void report_unexplained_crash() {
    if (!unexplained_) return;
    batch_.fail(
        fmt::format("a test host {}, but none of its tests did that when they were run apart", unexplained_->how()),
        unexplained_->output);
  }

  const AssemblyState& assembly_;
  const SuiteSetup& setup_;
  const Catalogue& catalogue_;
  const Slot& slot_;
  std::optional<unsigned> threads_;
  WarmHost& warm_host_;
  Batch& batch_;
  std::atomic<unsigned>& fruitless_crashes_;
  OpenTests open_;
  std::deque<Part> parts_;
  std::optional<HostEnding> unexplained_;
};

}  // namespace

HostEnd run_batch(const AssemblyState& assembly, const Slot& slot, std::optional<unsigned> threads, WarmHost& warm_host,
                  Batch& batch, std::optional<HostEnding> earlier_crash) {
  return BatchRun(assembly, slot, threads, warm_host, batch, std::move(earlier_crash)).run();
}

}  // namespace muster::dotnet
