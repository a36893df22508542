#include "controller/recovery.h"

#include "base/crypto.h"
#include "base/error.h"
#include "base/overloaded.h"
#include "core/ledger.h"
#include "platform/files.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr std::size_t page_bytes = std::size_t{4} << 20;

void replay(RunEvent event, Ledger& ledger) {
  std::visit(Overloaded{[&](const TestsListed& listed) {
                          for (const ListedTest& test : listed.tests) ledger.add({.quarantined = test.quarantined});
                        },
                        [&](AttemptEnded& ended) { ledger.record(ended.test, std::move(ended.attempt)); },
                        [&](const Verdict& verdict) { ledger.settle_as(verdict.test, verdict.outcome, {}); },
                        [&](Problem& problem) { ledger.report(std::move(problem)); }, [](const auto&) {}},
             event);
}

void end_run(Store& store, RunId run) {
  Ledger ledger;
  std::uint64_t position = 0;
  for (Strings page; !(page = store.batches(run, position, page_bytes)).empty(); position += page.size()) {
    for (const std::string& batch : page) {
      for (RunEvent& event : decode<EventBatch>(batch).events) replay(std::move(event), ledger);
    }
    ledger.take_events();
  }
  const std::string reason = "Muster was stopped before the run ended";
  ledger.report({Severity::incomplete, "", reason});
  for (TestId test = 0; test < ledger.size(); ++test) {
    if (!ledger[test].settled) ledger.settle(test, reason);
  }
  ledger.publish(RunEnded{static_cast<std::int32_t>(ledger.exit_code())});
  std::vector<RunUpdate> updates{{run, ledger.take_events()}};
  store.append(updates);
}

}  // namespace

Ownership::Ownership(const fs::path& data_folder) : folder_(data_folder / "owners"), name_(random_hex(8)) {
  fs::create_directories(folder_);
  lock_ = platform::try_lock(folder_ / name_).value_or(platform::Handle());
}

Ownership::~Ownership() { remove_tree(folder_ / name_); }

void Ownership::end_orphaned_runs(Store& store) const {
  for (const LiveRunRecord& run : store.live_runs()) {
    const std::optional<platform::Handle> orphaned = platform::try_lock(folder_ / run.owner);
    if (!orphaned) continue;
    // Its owner may have ended it just before exiting.
    const std::optional<RunRecord> record = store.run(run.id);
    if (record && !record->exit_code) end_run(store, run.id);
    remove_tree(folder_ / run.owner);
  }
}

}  // namespace muster
