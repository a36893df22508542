#include "runners/dotnet/unlisted_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "runners/dotnet/arrange/catalogue.h"
#include "runners/dotnet/attachments.h"

namespace muster::dotnet {
namespace {

/// Most tests and rows are an attribute each.
std::size_t guess_test_count(const Assembly& assembly) {
  std::size_t count = 0;
  for (const auto& [name, type] : assembly.types) {
    for (const auto& [method, attributes] : type.methods) count += attributes.size();
  }
  return count;
}

class UnlistedRun {
 public:
  UnlistedRun(const SuiteSetup& setup, const Slot& slot, const UnlistedTerms& terms, Batch& batch)
      : module_(setup.module),
        terms_(terms),
        batch_(batch),
        attachments_(slot, batch),
        launch_(prepare_launch(setup, slot, Request::run_all, terms.threads)),
        session_(open_session(launch_, batch)) {}

  UnlistedEnd run() {
    session_->run({}, guess_test_count(module_.assembly), [&](const Update& update) { add(update); });
    HostEnding ending{.remarks = session_->take_remarks()};
    const bool left_tests_open = !running_.empty();
    if (ending.remarks.completed) {
      while (!held_.empty()) release(held_.begin());
      for (const Result& row : undecided_) report(row);
      withdraw_running();
    }
    end_host(*session_, module_, ending);
    report_remarks(batch_, ending);
    // In doubt, a listing shows what is missing.
    if (ending.remarks.completed) {
      return {{.orderly = !names_.empty() && !left_tests_open && !ending.remarks.warns_of_missing_tests()}};
    }

    for (const auto& [id, running] : running_) ending.running.push_back(running.index);
    if (ending.stopped) return {broken_end(batch_, ending)};
    ending.running_is_certain = session_->reports_at_once() && !next_row_;
    const HostEnd end{.orderly = false, .how = ending.how(), .output = ending.output};
    if (settle_crash(batch_, ending)) return {end};
    withdraw_running();
    return {end, ending.remarks.greeted ? std::optional(std::move(ending)) : std::nullopt};
  }

 private:
  /// It stands in the batch under the name that it was announced with, to bear the time limit.
  struct Running {
    std::size_t index = 0;
    FoundTest test;
    Seconds since = 0;
  };

  struct Result {
    FoundTest test;
    Update update;
    std::pair<Seconds, Seconds> heard_at;
  };

  /// For each class, the rows so far of the method that it is at.
  using HeldRows = std::map<std::string, std::vector<Result>>;

  void add(const Update& update) {
    if (!std::exchange(has_begun_, true)) {
      for (const std::string& warning : session_->remarks_so_far().warnings) batch_.note(warning);
    }
    // VSTest's host repeats which tests are running.
    const bool is_repeat =
        running_.contains(update.id) || (module_.protocol == Protocol::vstest && ended_.contains(update.id));
    if (!update.outcome && is_repeat) return;
    if (next_row_) batch_.withdraw(*std::exchange(next_row_, std::nullopt));
    FoundTest test = update.describe();
    move_on_to(test);
    if (update.outcome) return add_result(update, std::move(test));
    const std::size_t index = begin(test);
    running_.emplace(update.id, Running{index, std::move(test), unix_now()});
  }

  void add_result(const Update& update, FoundTest test) {
    const auto running = running_.extract(update.id);
    if (running) batch_.withdraw(running.mapped().index);
    if (is_stray(update, static_cast<bool>(running))) return;

    const FoundTest& announced = running ? running.mapped().test : test;
    // No host says that the next row of a test has started. If nothing else is running, it is to blame for a hang.
    if (running_.empty() && announced.display_name != update.display_name) next_row_ = begin(announced);

    const Seconds now = unix_now();
    test.display_name = update.display_name;
    Result result{std::move(test), update, {running ? running.mapped().since : now - update.duration_s, now}};
    result.update.output += raw_output_for(update, *session_, module_);
    result.update.attachments = attachments_.keep(update.attachments);
    ++rows_of_method_[method_key(result.test)];
    const bool may_be_row = result.test.fixture.empty() && spell_name(result.test, true) != result.test.full_name;
    if (!may_be_row) return report(result);
    std::vector<Result>& rows = held_[result.test.type];
    rows.push_back(std::move(result));
  }

  /// Whether it is no test's own result. A failed clean-up comes as a part of the last result, or as one more.
  bool is_stray(const Update& update, bool was_running) {
    const bool is_first = ended_.insert(update.id).second;
    const bool is_clean_up = update.is_shared_clean_up_failure();
    // Elsewhere, rows may share an id.
    const bool is_repeat = !is_first && (is_clean_up || module_.framework == TestFramework::tunit) && !was_running;
    const bool fails_run = is_clean_up || (is_repeat && update.outcome == Outcome::failed);
    if (fails_run && stray_failures_.insert(update.message).second) report_stray_failure(batch_, update);
    return is_repeat;
  }

  std::size_t begin(const FoundTest& test) {
    const std::size_t index = enter(test, free_name(test, rows_of_method_.contains(method_key(test))));
    batch_.started(index);
    return index;
  }

  std::size_t enter(const FoundTest& test, const std::string& name) {
    TestCase described = describe_test(test, name, module_);
    described.together = terms_.is_indivisible ? "the assembly" : test.type;
    return batch_.add(std::move(described));
  }

  std::string free_name(const FoundTest& test, bool has_siblings) const {
    const std::string spelled = spell_name(test, has_siblings);
    const auto uses = names_.find(spelled);
    return uses == names_.end() ? spelled : fmt::format("{} #{}", spelled, uses->second + 1);
  }

  /// A method's rows wait until it is over. Only then are their names known, and after a crash a listing may offer
  /// them only all together.
  void move_on_to(const FoundTest& test) {
    const auto held = terms_.is_serial ? held_.begin() : held_.find(test.type);
    if (held != held_.end() && method_key(held->second.front().test) != method_key(test)) release(held);
  }

  void release(HeldRows::iterator held) {
    for (Result& row : held->second) {
      const bool may_get_siblings = terms_.methods_overlap && rows_of_method_.at(method_key(row.test)) == 1;
      if (may_get_siblings && spell_name(row.test, true) != spell_name(row.test, false)) {
        undecided_.push_back(std::move(row));
      } else {
        report(row);
      }
    }
    held_.erase(held);
  }

  void report(const Result& result) {
    const bool has_siblings = rows_of_method_.at(method_key(result.test)) > 1;
    const std::size_t index = enter(result.test, free_name(result.test, has_siblings));
    ++names_[spell_name(result.test, has_siblings)];
    batch_.printed(index, result.update.output);
    attachments_.attach(index, result.update.attachments);
    TestResult verdict = result.update.result();
    verdict.heard_at = result.heard_at;
    batch_.finished(index, std::move(verdict));
  }

  void withdraw_running() {
    if (next_row_) batch_.withdraw(*std::exchange(next_row_, std::nullopt));
    for (const auto& [id, running] : std::exchange(running_, {})) batch_.withdraw(running.index);
  }

  const TestModule& module_;
  UnlistedTerms terms_;
  Batch& batch_;
  Attachments attachments_;
  Launch launch_;
  std::unique_ptr<HostSession> session_;
  bool has_begun_ = false;
  std::map<std::string, Running> running_;  ///< By id.
  std::optional<std::size_t> next_row_;
  HeldRows held_;
  std::vector<Result> undecided_;          ///< Their names depend on whether their methods have more rows to come.
  std::unordered_set<std::string> ended_;  ///< Ids.
  std::unordered_map<std::string, std::size_t> rows_of_method_;
  std::unordered_map<std::string, std::size_t> names_;  ///< How often each has been given.
  std::set<std::string> stray_failures_;
};

}  // namespace

bool can_run_unlisted(const SuiteSetup& setup) {
  const bool has_platform_arguments =
      setup.module.protocol == Protocol::testing_platform && !setup.suite.arguments.empty();
  return setup.module.framework != TestFramework::other && !setup.spread && !setup.only_explicit &&
         !has_platform_arguments && setup.collector == CoverageCollector::none && setup.own_filter().empty() &&
         !setup.settings.has("NUnit.Where") && !setup.module.hides_explicit_tests &&
         setup.xunit_explicit != XunitExplicit::only;
}

UnlistedEnd run_unlisted(const SuiteSetup& setup, const Slot& slot, const UnlistedTerms& terms, Batch& batch) {
  return UnlistedRun(setup, slot, terms, batch).run();
}

}  // namespace muster::dotnet
