#include "controller/storage/recovery.h"

#include "base/crypto.h"
#include "base/error.h"

#include "files/eviction.h"
#include "model/plan/features.h"
#include "model/run/run_account.h"
#include "platform/files.h"
#include "protocol/codec.h"

namespace muster {

void end_run(Store& store, RunId run, const std::string& reason) {
  RunAccount account;
  try {
    store.for_each_event(run, [&](const RunEvent& event) { account.apply(event); });
  } catch (const InputError&) {
    account = {};  // Its events cannot be read, and it must end all the same.
  }
  std::vector<RunUpdate> updates{{run, account.cut_short(reason, 0)}};
  for (const RunEvent& event : updates.front().events) account.apply(event);
  updates.front().totals = account.totals();
  store.append(updates);
}

Submission resumed_submission(Store& store, RunId id) {
  const SkipWatch watch;
  const RunRecord record = store.run(id).value();
  Submission submission{.id = id, .user = record.user, .plan = store.plan(id), .resumed = true};
  check_features(submission.plan, "the controller");
  submission.history = store.history(submission.plan);
  submission.elapsed_s = std::max(0.0, unix_now() - record.created_at);
  submission.checkpoints = store.checkpoints(id);
  store.for_each_event(id, [&](RunEvent event) {
    if (auto* ended = std::get_if<AttemptEnded>(&event)) {
      std::string().swap(ended->attempt.output);
      std::string().swap(ended->attempt.message);
      for (CaseAttempt& one : ended->attempt.cases) {
        std::string().swap(one.output);
        std::string().swap(one.message);
      }
    }
    if (auto* listed = std::get_if<TestsListed>(&event)) listed->tests = {};
    submission.events.push_back(std::move(event));
  });
  if (watch.missed_something()) throw Error("a newer Muster has recorded things that this one cannot read");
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
