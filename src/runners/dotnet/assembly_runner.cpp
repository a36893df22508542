#include "runners/dotnet/assembly_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "runners/dotnet/arrange/arrangement.h"
#include "runners/dotnet/arrange/listing_cache.h"
#include "runners/dotnet/batch_run.h"
#include "runners/dotnet/build/runtime.h"
#include "runners/dotnet/settings_check.h"

namespace muster::dotnet {
namespace {

/// An adapter that cannot load a class or a library only warns, and lists the rest.
bool says_tests_are_missing(const std::string& warning) {
  constexpr std::array marks{"failed to discover",
                             "could not load",
                             "unable to load",
                             "failed to load",
                             "exception discovering",
                             "exception during discovery",
                             "exception occurred while enumerating"};
  const std::string text = lower(warning);
  // xUnit still runs all the rows of a theory that it could not list apart.
  return !contains(text, "falling back") &&
         std::ranges::any_of(marks, [&](const char* mark) { return contains(text, mark); });
}

/// Asks a host. Nothing if it was stopped or gave no whole list; the job has then been told why.
std::optional<std::vector<FoundTest>> ask_for_tests(const Launch& launch, Job& job, Remarks& remarks) {
  const std::unique_ptr<HostSession> session = open_session(launch, job);
  std::vector<FoundTest> tests = session->list();
  remarks = session->take_remarks();
  const std::optional<platform::ExitStatus> status = session->end();
  if (session->connection().stopped()) return std::nullopt;

  const std::string output = session->connection().take_output();
  if (!remarks.greeted) throw_if_runtime_missing(launch.module, output);
  const std::string said = join_lines(join_lines(join(remarks.errors, "\n"), join(remarks.warnings, "\n")), output);
  if (!remarks.completed) {
    job.fail(fmt::format("the test host {} while listing tests", status ? describe(*status) : "stopped answering"),
             said);
    return std::nullopt;
  }
  // An adapter that cannot load the assembly only warns of it.
  if (!remarks.errors.empty() || std::ranges::any_of(remarks.warnings, says_tests_are_missing) ||
      (tests.empty() && !remarks.warnings.empty() && launch.module.framework != TestFramework::other)) {
    job.fail("its tests could not all be listed", said);
  } else {
    for (const std::string& warning : remarks.warnings) job.note(warning);
  }
  return tests;
}

class AssemblyRunner final : public Runner {
 public:
  explicit AssemblyRunner(SuiteContext context)
      : setup_(context.suite, context.paths, context.scope),
        declared_(declared_parallelism(setup_)),
        cache_folder_(std::move(context.cache)),
        artifacts_(std::move(context.artifacts)) {}

  Discovery discover(const Slot& slot, Job& job) override {
    for (const std::string& note : unhonoured_settings(setup_)) job.note(note);
    const std::scoped_lock lock(listing_);
    if (!ensure_catalogue(slot, job)) return {};
    Arrangement arranged = arrange(*catalogue_, setup_, declared_, slot);
    tests_in_a_plain_run_ = arranged.tests_in_a_plain_run;
    if (!arranged.obstacle.empty() && (setup_.spread || !setup_.paths.in_place())) {
      job.note("its tests all run in one host, because " + arranged.obstacle);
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
    const AssemblyState assembly{setup_,        *catalogue_, tests_in_a_plain_run_, declared_.within_classes,
                                 is_predicted_, artifacts_,  fruitless_crashes_};
    lock.unlock();
    BatchEnd end = run_batch(assembly, slot, thread_limit(setup_, declared_, slot, batch.slots()), warm_host, batch);
    lock.lock();
    if (!cache_->is_constant()) learn_from(end, slot, batch);
    return std::move(end.host);
  }

  /// A listing that ran the team's code is kept once a run has borne it out, and until one does not.
  void learn_from(const BatchEnd& end, const Slot& slot, Batch& batch) {
    if (is_predicted_ && (!end.ran_all || end.found_others)) cache_->forget();
    if (is_predicted_ && !end.ran_all && end.host.orderly) confirm_prediction(slot, batch);
    if (is_predicted_ || !end.ran_all || end.found_others || !was_listed_cleanly_) return;
    Listing listing{catalogue_->tests(), listing_s_};
    for (const std::size_t position : end.changed) listing.tests[position].changes = true;
    cache_->store(listing);
  }

  /// No host has run the whole assembly, so only a listing can show whether it has gained tests.
  void confirm_prediction(const Slot& slot, Job& job) {
    Remarks remarks;
    const auto tests = ask_for_tests(prepare_launch(setup_, slot, Request::list), job, remarks);
    const auto is_known = [&](const FoundTest& test) {
      const auto changes = [&](std::size_t row) { return (*catalogue_)[row].changes; };
      return !catalogue_->rows_shown_as(test, test.display_name).empty() ||
             std::ranges::any_of(catalogue_->siblings(test), changes);
    };
    if (!tests || (tests->size() == catalogue_->size() && std::ranges::all_of(*tests, is_known))) return;
    job.fail("its data rows have changed since the last run, and no host got to the end of the new ones",
             "hint: run it again");
  }

  /// The first slot to need it lists the tests, and the others wait for that.
  bool ensure_catalogue(const Slot& slot, Job& job) {
    if (catalogue_) return true;
    const Launch launch = prepare_launch(setup_, slot, Request::list);
    std::optional<Listing> listing = cache_.emplace(setup_, launch.environment, cache_folder_).load();
    is_predicted_ = listing && !cache_->is_constant();
    if (!listing) {
      const Seconds began = steady_now();
      Remarks remarks;
      std::optional<std::vector<FoundTest>> tests = ask_for_tests(launch, job, remarks);
      if (!tests) return false;
      listing = {std::move(*tests), steady_now() - began};
      was_listed_cleanly_ = remarks.errors.empty() && remarks.warnings.empty();
      if (was_listed_cleanly_ && cache_->is_constant()) cache_->store(*listing);
    }
    listing_s_ = listing->took_s;
    catalogue_.emplace(std::move(listing->tests), setup_.module.framework);
    return true;
  }

  const SuiteSetup setup_;
  const Parallelism declared_;
  fs::path cache_folder_;
  fs::path artifacts_;
  std::mutex listing_;
  std::optional<Catalogue> catalogue_;
  Seconds listing_s_ = 0;
  std::optional<ListingCache> cache_;
  std::size_t tests_in_a_plain_run_ = 0;
  bool is_predicted_ = false;
  bool was_listed_cleanly_ = false;
  std::atomic<unsigned> fruitless_crashes_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_assembly_runner(SuiteContext context) {
  return std::make_unique<AssemblyRunner>(std::move(context));
}

}  // namespace muster::dotnet
