#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reuse/records/present.h"
#include "reuse/records/record_store.h"

namespace muster::reuse {

/// A unit, or a listing, as its records know it.
struct Subject {
  std::string key;
  Conditions conditions;  ///< Beyond the suite's.
};

struct Judgement {
  std::optional<Product> product;  ///< Set if it can be reused.
  std::int64_t run = 0;
  std::string record_id;
  std::string why_not;
  Strings inputs;  ///< The record's.
};

/// Finds records whose inputs are still the same. One thread uses it at a time.
class Judge {
 public:
  Judge(RecordStore& store, Present present, Conditions suite_conditions);

  /// Asks the store about all of them together, so that a distant agent waits for few answers. Throws if that fails.
  std::vector<Judgement> judge(const std::vector<Subject>& subjects, Job& job);

  /// Whether a reused unit takes in the content of a project's file, and that is no longer as it was judged.
  bool is_outdated_by(const Judgement& judgement, const std::string& path, Present& now);

 private:
  struct Candidate {
    std::string id;
    Record record;
  };

  void fetch_parts(const Strings& hashes);
  std::string known_objection(const Subject& subject, const Record& record) const;
  std::string objection(const Subject& subject, const Record& record, Job& job);
  const std::string& change_in(const std::string& inputs, Job& job);

  RecordStore& store_;
  Present present_;
  Conditions suite_conditions_;
  std::string suite_conditions_hash_;
  std::map<std::string, std::string> parts_;            ///< By hash. Empty for one that is missing.
  std::map<std::string, std::set<std::string>> files_;  ///< The project's, among the inputs with each hash.
  std::map<std::string, std::string> changes_;          ///< By the hash of some inputs. Empty if there is none.
};

}  // namespace muster::reuse
