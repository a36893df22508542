#pragma once

#include <deque>
#include <unordered_map>

#include "reuse/reusing_runner.h"
#include "reuse/running/unit.h"

namespace muster::reuse {

/// One suite's dealings with its records in one run: what may be reused, and what is to be kept. One thread uses it at
/// a time.
class SuiteRecords {
 public:
  /// Throws if the records cannot be reached.
  SuiteRecords(const SuiteContext& context, Terms& terms, const Slot& slot);
  SuiteRecords(const SuiteRecords&) = delete;
  SuiteRecords& operator=(const SuiteRecords&) = delete;
  ~SuiteRecords() { terms_.traffic.leave(this); }

  const Places& places() const { return places_; }
  Scopes& scopes() { return scopes_; }

  /// The listing of an earlier run, if nothing that it took in has changed.
  std::optional<Discovery> recall_listing(Job& job);

  /// What `keep_listing` was given beside the listing that has been recalled. Empty unless that was on this machine.
  std::string recall_memo() const;

  /// Call once the first scope has listed the tests without a failure. With `memo` the framework need not list again.
  void keep_listing(const Discovery& discovery, std::string memo);

  /// Divides the selected tests into units, and judges each. Marks the tests with what is to become of them.
  void judge(std::vector<TestCase>& tests, Job& job);
  bool are_all_reusable() const;

  /// A change that makes every unit run, such as "the variable TZ is new". Empty for none.
  std::string reason_of_all() const;

  /// Null for a test that the run was not expected to select.
  Unit* unit_of(const TestCase& test);

  /// The scope has a process that may serve any unit.
  void share(Scope& scope);

  // Call these once every process has ended.

  /// Fails the job if a test that ran has changed a file that a reused one takes in.
  void check_reused(Job& job);
  void save(Job& job);
  void save_hashes() { hashes_.save(); }

 private:
  Subject subject_for(const std::string& kind, const StringMap& conditions) const;
  Subject subject_of(const Unit& unit) const;
  fs::path memo_file() const;
  Present present() { return {places_, hashing_key_, hashes_, outlines_}; }
  const Unit* reused_unit_outdated_by(const std::string& path, Present& now);
  std::string hand_over_beyond(const Unit& unit);
  void save_listing(Recorder& recorder, const Product& listing, Job& job);
  Evidence evidence_of(Unit& unit, Present& now, Job& job);

  const SuiteContext& context_;
  Terms& terms_;
  const Places places_;
  const std::string hashing_key_;
  const std::optional<platform::Command> python_;
  Conditions conditions_;
  ContentHashes hashes_;
  Outlines outlines_;
  Judge judge_;
  Subject listing_;
  std::string recalled_listing_id_;
  std::optional<Product> fresh_listing_;
  std::string fresh_memo_;
  std::vector<Unit> units_;
  std::unordered_map<std::string, Unit*> units_by_test_;
  std::vector<Scope*> shared_;
  Scopes scopes_;
};

}  // namespace muster::reuse
