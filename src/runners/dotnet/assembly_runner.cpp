#include "runners/dotnet/assembly_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "runners/dotnet/arrange/arrangement.h"
#include "runners/dotnet/arrange/listing_cache.h"
#include "runners/dotnet/batch_run.h"

namespace muster::dotnet {
namespace {

fs::path settings_file(const SuiteContext& context) {
  const auto path = context.suite.options.find("settings");
  return path != context.suite.options.end() ? context.paths.locate(path->second) : fs::path();
}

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

/// Visual Studio's filters know an assembly without its extension.
std::vector<TestCase> with_assembly_property(std::vector<TestCase> tests, const fs::path& source) {
  if (source.extension() != ".dll") return tests;
  for (TestCase& test : tests) test.properties.push_back({"Assembly", source.stem().string()});
  return tests;
}

class AssemblyRunner final : public Runner {
 public:
  explicit AssemblyRunner(SuiteContext context)
      : setup_(context.suite, settings_file(context)), cache_folder_(std::move(context.cache)) {}

  Discovery discover(const Slot& slot, Job& job) override {
    for (const std::string& note : unhonoured_settings(setup_)) job.note(note);
    const Catalogue* tests = catalogue(slot, job);
    if (tests == nullptr) return {};
    const bool filters = setup_.only_explicit || !setup_.settings.get("RunConfiguration.TestCaseFilter").empty();
    return {.tests = with_assembly_property(arrange(*tests, setup_, job), setup_.suite.name),
            .start_up_s = listing_s_,
            .filtered = filters && tests->size() > 0};
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override { return std::make_unique<SlotHost>(*this, slot); }

 private:
  class SlotHost final : public Host {
   public:
    SlotHost(AssemblyRunner& runner, Slot slot)
        : runner_(runner), slot_(std::move(slot)), warm_host_(runner.setup_.module) {}
    HostEnd run(Batch& batch) override { return runner_.run(slot_, warm_host_, batch); }
    bool persistent() const override { return warm_host_.is_allowed(); }
    void close(Job& job) override { warm_host_.dismiss(job); }

   private:
    AssemblyRunner& runner_;
    Slot slot_;
    WarmHost warm_host_;
  };

  HostEnd run(const Slot& slot, WarmHost& warm_host, Batch& batch) {
    const Catalogue* tests = catalogue(slot, batch);
    if (tests == nullptr) return {.orderly = false, .how = "did not list its tests"};
    const Launch launch = prepare_launch(setup_, slot, Request::run, std::min(setup_.threads, batch.slots()));
    return run_batch(*tests, launch, warm_host, batch, fruitless_crashes_);
  }

  /// The first slot to need it lists the tests, and the others wait for that.
  const Catalogue* catalogue(const Slot& slot, Job& job) {
    const std::scoped_lock lock(listing_);
    if (catalogue_) return &*catalogue_;
    const Launch launch = prepare_launch(setup_, slot, Request::list, 1);
    const ListingCache cache(setup_, launch.environment, cache_folder_);
    std::optional<Listing> listing = cache.load();
    if (!listing) {
      const Seconds began = steady_now();
      Remarks remarks;
      std::optional<std::vector<FoundTest>> tests = ask_for_tests(launch, job, remarks);
      if (!tests) return nullptr;
      listing = {std::move(*tests), steady_now() - began};
      if (remarks.errors.empty() && remarks.warnings.empty()) cache.store(*listing);
    }
    listing_s_ = listing->took_s;
    return &catalogue_.emplace(std::move(listing->tests));
  }

  const SuiteSetup setup_;
  fs::path cache_folder_;
  std::mutex listing_;
  std::optional<Catalogue> catalogue_;
  Seconds listing_s_ = 0;
  std::atomic<unsigned> fruitless_crashes_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_assembly_runner(SuiteContext context) {
  return std::make_unique<AssemblyRunner>(std::move(context));
}

}  // namespace muster::dotnet
