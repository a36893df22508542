#include "reuse/reusing_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "reuse/running/habits.h"
#include "reuse/running/suite_records.h"
#include "reuse/running/unit_batch.h"
#include "runners/dotnet/dotnet.h"
#include "runners/pytest/collection.h"
#include "runners/pytest/shim.h"

namespace muster::reuse {
namespace {

/// Holds a job's failures back until it is known whether they count.
class TentativeJob final : public Job {
 public:
  explicit TentativeJob(Job& job) : job_(job) {}

  bool wait(platform::Handles handles, Seconds at_most) override {
    is_stopped_ = is_stopped_ || !job_.wait(std::move(handles), at_most);
    return !is_stopped_;
  }
  void fail(std::string message, std::string output) override {
    failures_.emplace_back(std::move(message), std::move(output));
  }
  void note(std::string message) override { job_.note(std::move(message)); }

  /// Passes the failures on, and says whether all went well.
  bool confirm() {
    for (const auto& [message, output] : failures_) job_.fail(message, output);
    return failures_.empty() && !is_stopped_;
  }

 private:
  Job& job_;
  std::vector<std::pair<std::string, std::string>> failures_;
  bool is_stopped_ = false;
};

/// The tests' names without their parameters, which may be drawn anew for each listing.
std::multiset<std::string> bare_names_in(const Discovery& discovery) {
  std::multiset<std::string> names;
  for (const TestCase& test : discovery.tests) names.insert(test.name.substr(0, test.name.find_first_of("[(")));
  return names;
}

bool mentions_interruption(std::string_view text) {
  return contains(text, "nterrupted system call") || contains(text, "EINTR") || contains(text, "InterruptedError");
}

class ReusingRunner final : public Runner {
 public:
  ReusingRunner(MakeRunner make_runner, SuiteContext context, Terms terms)
      : make_runner_(make_runner),
        context_(std::move(context)),
        terms_(std::move(terms)),
        language_(language_of(suite())),
        obstacle_(obstacle_to(terms_.plan, suite())) {}

  Discovery discover(const Slot& slot, Job& job) override {
    const std::scoped_lock lock(mutex_);
    Discovery discovery = prepare(slot, job);
    if (terms_.plan.purpose != Purpose::list || obstacle_.empty()) return discovery;
    for (TestCase& test : discovery.tests) test.why_it_runs = obstacle_;
    return discovery;
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    const std::scoped_lock lock(mutex_);
    if (is_prepared_ && !obstacle_.empty()) return plain().open_host(slot);
    return std::make_unique<UnitHost>(*this, slot);
  }

  void close(Job& job) override {
    TentativeJob closing(job);
    for (std::unique_ptr<Runner>* runner : {&observed_, &plain_}) {
      if (*runner) (*runner)->close(closing);
      runner->reset();
    }
    // The end of a session may judge all its tests, and would not see the reused ones again.
    const bool may_save = closing.confirm() && terms_.plan.purpose == Purpose::run && obstacle_.empty();
    if (!records_) return;
    records_->check_reused(job);
    if (audited_ > 0) job.note(fmt::format("the audit ran {} that would have been reused", counted(audited_, "test")));
    try {
      if (may_save) records_->save(job);
      records_->save_hashes();
    } catch (const std::runtime_error& error) {
      job.note(fmt::format("its results were not recorded for --changed: {}", error.what()));
    }
  }

  void combine(const std::vector<fs::path>& partial_results, const Slot& slot, Job& job) override {
    plain().combine(partial_results, slot, job);
  }

 private:
  /// Gives each unit a host of the framework's own.
  class UnitHost final : public Host {
   public:
    UnitHost(ReusingRunner& runner, Slot slot) : runner_(runner), slot_(std::move(slot)) {}
    HostEnd run(Batch& batch) override { return runner_.run(slot_, batch); }
    std::size_t most_tests_in_a_process() const override { return 1; }

    /// A pytest session ends only with its runner.
    bool persistent() const override { return runner_.language_ == Language::python; }

   private:
    ReusingRunner& runner_;
    Slot slot_;
  };

  const Suite& suite() const { return context_.suite; }

  Runner& plain() {
    if (!plain_) plain_ = make_runner_(context_);
    return *plain_;
  }

  Runner& observed() {
    if (observed_) return *observed_;
    SuiteContext context = context_;
    // With one slot, pytest would otherwise run the tests in the process that lists them.
    if (language_ == Language::python && suite().isolation != Isolation::test)
      context.suite.isolation = Isolation::group;
    if (language_ == Language::dotnet) context.suite.options[dotnet::apart_option] = "true";
    observed_ = make_runner_(std::move(context));
    return *observed_;
  }

  Discovery prepare(const Slot& slot, Job& job) {
    is_prepared_ = true;
    if (obstacle_.empty() && !records_)
      consult([&] { records_ = std::make_unique<SuiteRecords>(context_, terms_, slot); });
    std::optional<Discovery> discovery = obstacle_.empty() ? list_and_judge(slot, job) : std::nullopt;
    const std::string reason = discovery ? records_->reason_of_all() : obstacle_;
    if (!reason.empty() && (!discovery || terms_.plan.purpose == Purpose::run))
      job.note("all its tests run, because " + reason);
    if (discovery) return std::move(*discovery);
    is_plain_listed_ = true;
    return suite().tests.empty() ? plain().discover(slot, job) : Discovery{suite().tests, true};
  }

  /// Nothing if an obstacle has come up.
  std::optional<Discovery> list_and_judge(const Slot& slot, Job& job) {
    Discovery discovery{suite().tests, true};
    if (!discovery.tests.empty()) return judge(discovery, job) ? std::optional(discovery) : std::nullopt;
    const bool is_recalled = recall_listing(discovery, job);
    if (is_recalled && terms_.plan.reuse == Reuse::on && judge(discovery, job) &&
        (records_->are_all_reusable() || terms_.plan.purpose == Purpose::list))
      return discovery;
    if (!obstacle_.empty()) return std::nullopt;

    TentativeJob listing(job);
    const Discovery recalled = std::exchange(discovery, list_observed(slot, listing));
    if (const std::string hindrance = hindrance_to(records_->scopes().listing()); !hindrance.empty()) {
      obstacle_ = "their listing " + hindrance;
      observed_.reset();
      return std::nullopt;
    }
    const bool is_sound = listing.confirm();
    if (is_recalled && terms_.plan.reuse != Reuse::on &&
        (!is_sound || bare_names_in(recalled) != bare_names_in(discovery)))
      job.fail("the audit found other tests than those of the listing that --changed would have reused",
               "hint: make the set of tests depend on neither the time nor chance");
    if (is_sound && !was_memo_offered_) records_->keep_listing(discovery, read_memo());
    return judge(discovery, job) ? std::optional(discovery) : std::nullopt;
  }

  bool recall_listing(Discovery& discovery, Job& job) {
    std::optional<Discovery> recalled;
    consult([&] { recalled = records_->recall_listing(job); });
    if (recalled) discovery = std::move(*recalled);
    return recalled.has_value();
  }

  bool judge(Discovery& discovery, Job& job) {
    return consult([&] { records_->judge(discovery.tests, job); });
  }

  bool consult(const std::function<void()>& records) {
    try {
      records();
    } catch (const Unavailable&) {
      is_prepared_ = false;
      throw;
    } catch (const std::runtime_error& error) {
      obstacle_ = fmt::format("the records cannot be reached: {}", error.what());
    }
    return obstacle_.empty();
  }

  Discovery list_observed(const Slot& slot, Job& job) {
    Scope& first = records_->scopes().first();
    note_own_reads(suite(), context_.paths, true, records_->scopes().listing());
    const Slot own = slot_for(first, slot);
    if (const std::string memo = terms_.plan.reuse == Reuse::on ? records_->recall_memo() : ""; !memo.empty()) {
      write_file(shared_folder_ / pytest::collected_file, memo);
      was_memo_offered_ = true;
    }
    Discovery discovery = observed().discover(own, job);
    is_observed_listed_ = true;
    if (!first.rest()) records_->share(first);
    for (const TestCase& test : discovery.tests) {
      if (language_ == Language::python && !test.selector.empty())
        positions_[test.name] = pytest::listed_position(test);
    }
    divide_into_units(suite(), context_.paths, discovery.tests);
    discovery.one_at_a_time = true;
    return discovery;
  }

  std::string read_memo() const {
    return language_ == Language::python ? read_if_there(shared_folder_ / pytest::collected_file) : "";
  }

  Slot slot_for(Scope& scope, const Slot& slot) {
    Slot own{scope, slot.index, slot.count, slot.environment, slot.scratch};
    announce_observation(suite(), own.environment);
    if (language_ != Language::python) return own;
    if (shared_folder_.empty()) fs::create_directories(shared_folder_ = slot.scratch / "units");
    own.environment[pytest::observed_variable] = records_->places().project() + '\n' + shared_folder_.string();
    return own;
  }

  /// Empty unless being watched has hindered the scope, or a process that serves it.
  std::string hindrance_to(Scope& scope) {
    const std::string own = scope.observation().hindrance();
    return own.empty() ? records_->scopes().first().observation().hindrance() : own;
  }

  HostEnd run(const Slot& slot, Batch& batch) {
    std::unique_lock lock(mutex_);
    if (!is_prepared_) prepare(slot, batch);
    const std::vector<std::size_t> indexes = batch.take_all();
    if (indexes.empty()) return {};
    if (!obstacle_.empty()) return run_plain(slot, batch, indexes, lock);

    Unit* unit = records_->unit_of(batch.test(indexes.front()));
    const auto is_member = [&](std::size_t index) { return records_->unit_of(batch.test(index)) == unit; };
    const bool is_as_judged = unit != nullptr && std::ranges::all_of(indexes, is_member) &&
                              (unit->has_several_processes || indexes.size() == unit->tests.size()) &&
                              slot.environment.at("MUSTER_ATTEMPT") == "1";
    if (!is_as_judged && unit != nullptr) unit->is_spoiled = true;
    if (is_as_judged && unit->judgement.product && terms_.plan.reuse == Reuse::on) {
      unit->is_reused = true;
      lock.unlock();
      reuse(unit->judgement, batch, indexes);
      return {};
    }
    Unit stray;
    return run_observed(is_as_judged ? *unit : stray, slot, batch, indexes, lock);
  }

  static void reuse(const Judgement& judgement, Batch& batch, const std::vector<std::size_t>& indexes) {
    std::multimap<std::string_view, const RecordedTest*> results;
    for (const RecordedTest& result : judgement.product.value().results) results.emplace(result.name, &result);
    for (const std::size_t index : indexes) {
      if (const auto result = results.extract(batch.test(index).name))
        report_reused(batch, index, *result.mapped(), judgement.run);
    }
    batch.new_process();
  }

  Slot begin_unit(Unit& unit, const Slot& slot, Batch& batch, const std::vector<std::size_t>& indexes) {
    if (!is_observed_listed_ && suite().tests.empty()) list_observed(slot, batch);
    if (unit.scope == nullptr) unit.scope = &records_->scopes().add();
    note_own_reads(suite(), context_.paths, false, *unit.scope);
    Slot own = slot_for(*unit.scope, slot);
    std::string positions = std::to_string(unit.scope->tag());
    for (const std::size_t index : indexes) {
      note_own_reads(suite(), context_.paths, batch.test(index), *unit.scope);
      if (const auto found = positions_.find(batch.test(index).name); found != positions_.end())
        positions += fmt::format(" {}", found->second);
    }
    if (language_ == Language::python)
      write_file(own.environment[pytest::unit_variable] = (slot.scratch / "unit").string(), positions);
    if (language_ == Language::dotnet) CompiledMethods::ask_for(own.environment, slot.scratch / "methods");
    return own;
  }

  HostEnd run_observed(Unit& unit, const Slot& slot, Batch& batch, const std::vector<std::size_t>& indexes,
                       std::unique_lock<std::mutex>& lock) {
    const Slot own = begin_unit(unit, slot, batch, indexes);
    Scope& scope = *unit.scope;
    Runner& runner = observed();
    lock.unlock();
    UnitBatch watched(batch, indexes, [&](std::string_view said) {
      const auto was_interrupted = [](Scope& one) { return one.observation().was_interrupted(); };
      return !hindrance_to(scope).empty() ||
             (mentions_interruption(said) && (was_interrupted(scope) || was_interrupted(records_->scopes().first())));
    });
    HostEnd end = watched.run_in(runner, own);

    lock.lock();
    // A server that a fixture leaves is for its own unit.
    if (!scope.rest() && !unit.has_several_processes) records_->share(scope);
    terms_.traffic.add(records_.get(), scope.observation(), records_->places());
    if (language_ == Language::dotnet)
      unit.has_all_methods &= unit.methods.take_from(slot.scratch / "methods") >= scope.processes_started();
    if (const std::optional<std::vector<std::size_t>> withheld = watched.withheld()) {
      const std::string hindrance = hindrance_to(scope);
      batch.note(fmt::format("{} ran again unobserved, because it {}", batch.test(withheld->front()).name,
                             hindrance.empty() ? "had a system call interrupted" : hindrance));
      unit.is_spoiled = true;
      batch.new_process();
      return run_plain(slot, batch, *withheld, lock);
    }
    unit.is_spoiled |= !watched.has_ended_well();
    std::ranges::move(watched.take_results(), std::back_inserter(unit.results));
    if (unit.judgement.product) audited_ += indexes.size();
    if (unit.judgement.product && (watched.has_failure() || (!end.orderly && batch.wait({}, 0)))) {
      const std::optional<std::size_t> failed = watched.first_failed();
      fail_audit(unit, failed ? batch.test(*failed).name : "the process of " + batch.test(indexes.front()).name, batch);
    }
    lock.unlock();
    if (end.orderly && watched.has_ended_well()) batch.new_process();
    return end;
  }

  static void fail_audit(Unit& unit, const std::string& culprit, Job& job) {
    unit.contradicts_record = true;
    job.fail(fmt::format("the audit found a failure among tests that --changed would have reused from run {}: {}",
                         unit.judgement.run, culprit),
             "hint: if they depend on the time or on chance, give them a [[rule]] with reuse = false");
  }

  HostEnd run_plain(const Slot& slot, Batch& batch, const std::vector<std::size_t>& indexes,
                    std::unique_lock<std::mutex>& lock) {
    Runner& runner = plain();
    if (!std::exchange(is_plain_listed_, true) && suite().tests.empty()) runner.discover(slot, batch);
    lock.unlock();
    return UnitBatch(batch, indexes, [](std::string_view) { return false; }).run_in(runner, slot);
  }

  const MakeRunner make_runner_;
  const SuiteContext context_;
  Terms terms_;
  const Language language_;

  std::mutex mutex_;      ///< Guards the rest, and the units.
  std::string obstacle_;  ///< Why all tests run as they would without `--changed`.
  bool is_prepared_ = false;
  bool is_observed_listed_ = false;
  bool is_plain_listed_ = false;
  bool was_memo_offered_ = false;  ///< The listing may then have taken in nothing, and must not be recorded.
  std::size_t audited_ = 0;
  fs::path shared_folder_;
  std::unordered_map<std::string, std::size_t> positions_;  ///< Among the items of this agent's pytest.
  std::unique_ptr<SuiteRecords> records_;                   ///< Its tracers must outlive the runners' processes.
  std::unique_ptr<Runner> observed_;
  std::unique_ptr<Runner> plain_;
};

}  // namespace

std::unique_ptr<Runner> make_reusing_runner(MakeRunner make_runner, SuiteContext context, Terms terms) {
  return std::make_unique<ReusingRunner>(make_runner, std::move(context), std::move(terms));
}

}  // namespace muster::reuse
