#include "runners/dotnet/assembly_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "runners/blame.h"
#include "runners/dotnet/arrange/arrangement.h"
#include "runners/dotnet/arrange/listing_cache.h"
#include "runners/dotnet/arrange/xunit_explicit.h"
#include "runners/dotnet/batch_run.h"
#include "runners/dotnet/settings_check.h"
#include "runners/dotnet/unlisted_run.h"

namespace muster::dotnet {
namespace {

/// Asks a host. Nothing if it was stopped or gave no whole list; the job has then been told why.
std::optional<std::vector<FoundTest>> ask_for_tests(const Launch& launch, Job& job, Remarks& remarks) {
  const std::unique_ptr<HostSession> session = open_session(launch, job);
  std::vector<FoundTest> tests = session->list();
  HostEnding ending{.remarks = session->take_remarks()};
  end_host(*session, launch.module, ending);
  if (ending.stopped) return std::nullopt;

  remarks = ending.remarks;
  const std::string said =
      join_lines(join_lines(join(remarks.errors, "\n"), join(remarks.warnings, "\n")), ending.output);
  if (!remarks.completed) {
    job.fail(fmt::format("the test host {} while listing tests", ending.how()), said);
    return std::nullopt;
  }
  // An adapter that cannot load the assembly only warns of it.
  if (!remarks.errors.empty() || remarks.warns_of_missing_tests() ||
      (tests.empty() && !remarks.warnings.empty() && launch.module.framework != TestFramework::other)) {
    job.fail("its tests could not all be listed", said);
  } else {
    for (const std::string& warning : remarks.warnings) job.note(warning);
  }
  if (launch.module.hides_explicit_tests && !tests.empty() && !mark_explicit_tests(launch, job, tests))
    return std::nullopt;
  return tests;
}

bool is_skipped(const TestCase& test) { return test.constraints && !test.constraints->skip_reason.empty(); }

/// In server mode, the testing platform takes this option and does nothing with it.
void check_least_tests(const SuiteSetup& setup, const Arrangement& arranged, Job& job) {
  const double least = parse_number(setup.argument_after("--minimum-expected-tests")).value_or(0);
  const auto selected = std::ranges::count(arranged.is_selected, true);
  if (static_cast<double>(selected) < least && setup.scope.names.empty())
    job.fail(fmt::format("--minimum-expected-tests asks for {} tests, and the run has {}", least, selected), {});
}

void leave_out(const Strings& finished, const Catalogue& catalogue, Arrangement& arranged) {
  const std::vector<std::optional<std::size_t>> found = catalogue.find({finished.begin(), finished.end()});
  std::vector<bool> is_finished(catalogue.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (const auto position = found[index] ? found[index] : catalogue.hiding_row(finished[index]))
      is_finished[*position] = true;
  }
  std::vector<TestCase> rest;
  for (std::size_t index = 0; index < arranged.tests.size(); ++index) {
    if (is_finished[arranged.positions[index]]) continue;
    // These count positions in the whole listing, and the run has all of that anyway.
    rest.emplace_back(std::move(arranged.tests[index])).constrain().pulls_in.clear();
  }
  arranged.tests = std::move(rest);
}

class AssemblyRunner final : public Runner {
 public:
  explicit AssemblyRunner(SuiteContext context)
      : setup_(context.suite, context.paths, context.scope),
        declared_(declared_parallelism(setup_)),
        cache_folder_(std::move(context.cache)),
        artifacts_(std::move(context.artifacts)) {}

  Discovery discover(const Slot& slot, Job& job) override { return discover_rest(slot, job, {}); }

  std::optional<Constraints> offer_unlisted_run(const Slot& slot) override {
    if (!can_run_unlisted(setup_)) return std::nullopt;
    const Arrangement arranged = arrange(Catalogue({}, setup_.module), setup_, declared_, slot);
    is_indivisible_ = !arranged.obstacle.empty();
    return arranged.placement;
  }

  HostEnd run_unlisted(const Slot& slot, Batch& batch) override {
    for (const std::string& note : unhonoured_settings(setup_)) batch.note(note);
    const std::optional<unsigned> threads = thread_limit(setup_, declared_, slot, batch.slots());
    const bool is_serial = threads.value_or(declared_.threads) == 1;
    // Even with one thread, TUnit does not promise to keep a method's rows together.
    const bool overlap = declared_.within_classes && (!is_serial || setup_.module.framework == TestFramework::tunit);
    const UnlistedTerms terms{threads, is_serial, overlap, is_indivisible_};
    UnlistedEnd end = dotnet::run_unlisted(setup_, slot, terms, batch);
    const std::scoped_lock lock(listing_);
    unexplained_crash_ = std::move(end.crash);
    return std::move(end.host);
  }

  Discovery discover_rest(const Slot& slot, Job& job, const Strings& finished) override {
    for (const std::string& note : unhonoured_settings(setup_)) job.note(note);
    const std::scoped_lock lock(listing_);
    if (!ensure_catalogue(slot, job)) return {};
    Arrangement arranged = arrange(*catalogue_, setup_, declared_, slot);
    check_least_tests(setup_, arranged, job);
    tests_in_a_plain_run_ = arranged.tests_in_a_plain_run;
    may_repeat_ = std::move(arranged.may_repeat);
    is_selected_ = std::move(arranged.is_selected);
    if (!arranged.obstacle.empty() && (setup_.spread || !setup_.paths.in_place())) {
      job.note("its tests all run in one host, because " + arranged.obstacle);
    }
    if (!finished.empty()) leave_out(finished, *catalogue_, arranged);
    if (unexplained_crash_ && std::ranges::all_of(arranged.tests, is_skipped)) {
      fail_after_last_test(job, unexplained_crash_->how(), unexplained_crash_->output);
    }
    const bool filters = setup_.only_explicit || !setup_.own_filter().empty() || setup_.settings.has("NUnit.Where") ||
                         !setup_.scope.filter.empty();
    return {.tests = std::move(arranged.tests),
            .start_up_s = listing_s_,
            .filtered = (filters && catalogue_->size() > 0) || setup_.has_argument("--filter") ||
                        setup_.has_argument("--treenode-filter")};
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override { return std::make_unique<SlotHost>(*this, slot); }

 private:
  class SlotHost final : public Host {
   public:
    SlotHost(AssemblyRunner& runner, Slot slot) : runner_(runner), slot_(std::move(slot)), warm_host_(runner.setup_) {}
    HostEnd run(Batch& batch) override { return runner_.run(slot_, warm_host_, batch); }
    bool persistent() const override { return warm_host_.is_allowed(); }
    void close(Job& job) override { warm_host_.dismiss(job); }

   private:
    AssemblyRunner& runner_;
    Slot slot_;
    WarmHost warm_host_;
  };

  HostEnd run(const Slot& slot, WarmHost& warm_host, Batch& batch) {
    std::unique_lock lock(listing_);
    if (!ensure_catalogue(slot, batch)) return {.orderly = false, .how = "did not list its tests"};
    const AssemblyState assembly{
        setup_,      *catalogue_, tests_in_a_plain_run_, declared_.within_classes, is_selected_,
        may_repeat_, artifacts_,  fruitless_crashes_};
    std::optional<HostEnding> crash = std::exchange(unexplained_crash_, std::nullopt);
    lock.unlock();
    return run_batch(assembly, slot, thread_limit(setup_, declared_, slot, batch.slots()), warm_host, batch,
                     std::move(crash));
  }

  /// The first slot to need it lists the tests, and the others wait for that.
  bool ensure_catalogue(const Slot& slot, Job& job) {
    if (catalogue_) return true;
    const Launch launch = prepare_launch(setup_, slot, Request::list);
    const ListingCache cache(setup_, launch.environment, cache_folder_);
    std::optional<Listing> listing = cache.load();
    if (!listing) {
      const Seconds began = steady_now();
      Remarks remarks;
      std::optional<std::vector<FoundTest>> tests = ask_for_tests(launch, job, remarks);
      if (!tests) return false;
      listing = {std::move(*tests), steady_now() - began};
      if (remarks.errors.empty() && remarks.warnings.empty()) cache.store(*listing);
    }
    listing_s_ = listing->took_s;
    apply_explicit_mode(setup_.xunit_explicit, listing->tests);
    catalogue_.emplace(std::move(listing->tests), setup_.module);
    return true;
  }

  const SuiteSetup setup_;
  const Parallelism declared_;
  fs::path cache_folder_;
  fs::path artifacts_;
  std::mutex listing_;
  std::optional<Catalogue> catalogue_;
  Seconds listing_s_ = 0;
  std::size_t tests_in_a_plain_run_ = 0;
  std::vector<bool> is_selected_;
  std::vector<bool> may_repeat_;
  bool is_indivisible_ = false;
  std::optional<HostEnding> unexplained_crash_;  ///< Of the host that ran without a listing.
  std::atomic<unsigned> fruitless_crashes_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_assembly_runner(SuiteContext context) {
  return std::make_unique<AssemblyRunner>(std::move(context));
}

}  // namespace muster::dotnet
