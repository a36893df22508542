#include "runners/dotnet/assembly_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "runners/dotnet/arrangement.h"
#include "runners/dotnet/batch_run.h"
#include "runners/dotnet/listing_cache.h"

namespace muster::dotnet {
namespace {

fs::path settings_file(const SuiteContext& context) {
  const auto path = context.suite.options.find("settings");
  return path != context.suite.options.end() ? context.paths.locate(path->second) : fs::path();
}

/// Asks a host. Nothing if it was stopped or gave no whole list; the job has then been told why.
std::optional<std::vector<FoundTest>> ask_for_tests(const Launch& launch, Job& job, Remarks& remarks) {
  const std::unique_ptr<Session> session = open_session(launch, job);
  std::vector<FoundTest> tests = session->list();
  remarks = session->remarks();
  const std::optional<platform::ExitStatus> status = session->connection().close();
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
  if (!remarks.errors.empty() ||
      (tests.empty() && !remarks.warnings.empty() && launch.module.framework != TestFramework::other)) {
    job.fail("its tests could not all be listed", said);
  } else {
    for (const std::string& warning : remarks.warnings) job.note(warning);
  }
  return tests;
}

class AssemblyRunner final : public Runner {
 public:
  explicit AssemblyRunner(const SuiteContext& context)
      : setup_(context.suite, settings_file(context)), cache_folder_(context.cache) {}

  Discovery discover(const Slot& slot, Job& job) override {
    for (const std::string& note : unhonoured_settings(setup_)) job.note(note);
    const Catalogue* tests = catalogue(slot, job);
    return {.tests = tests != nullptr ? arrange(*tests, setup_, job) : std::vector<TestCase>()};
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override { return std::make_unique<SlotHost>(*this, slot); }

 private:
  class SlotHost final : public Host {
   public:
    SlotHost(AssemblyRunner& runner, Slot slot) : runner_(runner), slot_(std::move(slot)) {}
    HostEnd run(Batch& batch) override { return runner_.run(slot_, batch); }

   private:
    AssemblyRunner& runner_;
    Slot slot_;
  };

  HostEnd run(const Slot& slot, Batch& batch) {
    const Catalogue* tests = catalogue(slot, batch);
    if (tests == nullptr) return {.orderly = false, .how = "did not list its tests"};
    const Launch launch = prepare_launch(setup_, slot, Request::run, std::min(setup_.threads, batch.slots()));
    return run_batch(*tests, launch, batch, fruitless_crashes_);
  }

  /// The first slot to need it lists the tests, and the others wait for that.
  const Catalogue* catalogue(const Slot& slot, Job& job) {
    const std::scoped_lock lock(listing_);
    if (catalogue_) return &*catalogue_;
    const Launch launch = prepare_launch(setup_, slot, Request::list, 1);
    const ListingCache cache(setup_, launch.environment, cache_folder_);
    std::optional<std::vector<FoundTest>> tests = cache.load();
    if (!tests) {
      Remarks remarks;
      tests = ask_for_tests(launch, job, remarks);
      if (!tests) return nullptr;
      if (remarks.errors.empty() && remarks.warnings.empty()) cache.store(*tests);
    }
    return &catalogue_.emplace(std::move(*tests));
  }

  const SuiteSetup setup_;
  fs::path cache_folder_;
  std::mutex listing_;
  std::optional<Catalogue> catalogue_;
  std::atomic<unsigned> fruitless_crashes_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_assembly_runner(SuiteContext context) { return std::make_unique<AssemblyRunner>(context); }

}  // namespace muster::dotnet
