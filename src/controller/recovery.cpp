#include "controller/recovery.h"

#include "base/crypto.h"
#include "base/error.h"
#include "base/overloaded.h"
#include "core/ledger.h"
#include "files/eviction.h"
#include "platform/files.h"

namespace muster {
namespace {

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
  store.for_each_event(run, [&](RunEvent event) {
    replay(std::move(event), ledger);
    ledger.take_events();
  });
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

Submission resumed_submission(Store& store, RunId id) {
  const RunRecord record = store.run(id).value();
  Submission submission{.id = id, .user = record.user, .plan = store.plan(id), .resumed = true};
  submission.history = store.history(submission.plan);
  submission.elapsed_s = std::max(0.0, unix_now() - record.created_at);
  submission.checkpoints = store.checkpoints(id);
  store.for_each_event(id, [&](RunEvent event) {
    if (auto* ended = std::get_if<AttemptEnded>(&event)) {
      std::string().swap(ended->attempt.output);
      std::string().swap(ended->attempt.message);
    }
    if (!std::holds_alternative<TestsListed>(event)) submission.events.push_back(std::move(event));
  });
  return submission;
}

void end_live_runs(Store& store) {
  for (const LiveRunRecord& run : store.live_runs()) end_run(store, run.id);
}

Ownership::Ownership(const fs::path& data_folder) : folder_(data_folder / "owners"), name_(random_hex(8)) {
  fs::create_directories(folder_);
  lock_ = platform::try_lock(folder_ / name_).value_or(platform::Handle());
}

Ownership::~Ownership() { platform::remove_tree(folder_ / name_); }

void Ownership::remove_stale_marks() const {
  for (const CacheItem& mark : items_in(folder_)) {
    const bool may_be_about_to_lock = unix_now() < mark.used_at + 60;
    if (!may_be_about_to_lock && platform::try_lock(mark.path)) platform::remove_tree(mark.path);
  }
}

void Ownership::end_orphaned_runs(Store& store) const {
  for (const LiveRunRecord& run : store.live_runs()) {
    if (run.owner.empty()) continue;
    const std::optional<platform::Handle> orphaned = platform::try_lock(folder_ / run.owner);
    if (!orphaned) continue;
    // Its owner may have ended it just before exiting.
    const std::optional<RunRecord> record = store.run(run.id);
    if (record && !record->exit_code) end_run(store, run.id);
    platform::remove_tree(folder_ / run.owner);
  }
}

}  // namespace muster
