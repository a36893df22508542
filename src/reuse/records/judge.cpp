#include "reuse/records/judge.h"

#include <algorithm>
#include <set>

namespace muster::reuse {
namespace {

constexpr const char* incomplete_record = "its record is incomplete";

std::string difference_between(const Conditions& then, const Conditions& now) {
  for (const auto& [name, digest] : now.digests) {
    const auto old = then.digests.find(name);
    if (old == then.digests.end()) return name + " is new";
    if (old->second != digest) return name + " has changed";
  }
  for (const auto& [name, digest] : then.digests) {
    if (!now.digests.contains(name)) return name + " has gone";
  }
  return {};
}

}  // namespace

Judge::Judge(RecordStore& store, Present present, Conditions suite_conditions)
    : store_(store),
      present_(std::move(present)),
      suite_conditions_(std::move(suite_conditions)),
      suite_conditions_hash_(sha256(pack(suite_conditions_))) {}

void Judge::fetch_parts(const Strings& hashes) {
  Strings wanted;
  for (const std::string& hash : hashes) {
    if (is_sha256(hash) && !parts_.contains(hash)) wanted.push_back(hash);
    parts_.try_emplace(hash);
  }
  for (StoredRecord& part : store_.fetch(wanted)) {
    if (sha256(part.body) == part.key) parts_[part.key] = std::move(part.body);
  }
}

const std::string& Judge::change_in(const std::string& inputs, Job& job) {
  if (const auto known = changes_.find(inputs); known != changes_.end()) return known->second;
  const std::optional<Inputs> recorded = unpack<Inputs>(std::exchange(parts_[inputs], {}));
  std::string change = recorded ? "" : incomplete_record;
  for (std::size_t index = 0; change.empty() && index < recorded->inputs.size(); ++index)
    change = present_.change_in(recorded->inputs[index], job);
  for (std::size_t index = 0; change.empty() && index < recorded->inputs.size(); ++index) {
    const Input& input = recorded->inputs[index];
    if (input.name.starts_with("./") && input.kind != InputKind::names && input.kind != InputKind::kind_of_path)
      files_[inputs].insert(input.name);
  }
  return changes_[inputs] = std::move(change);
}

bool Judge::is_outdated_by(const Judgement& judgement, const std::string& path, Present& now) {
  const std::string name = now.places().name_of(path);
  const auto holds_it = [&](const std::string& inputs) { return files_[inputs].contains(name); };
  return std::ranges::any_of(judgement.inputs, holds_it) && now.digest_of(path) != present_.digest_of(path);
}

/// As far as that can be told without asking the store.
std::string Judge::known_objection(const Subject& subject, const Record& record) const {
  if (!record.obstacle.empty()) return "it " + record.obstacle;
  if (record.suite_conditions != suite_conditions_hash_) {
    const auto part = parts_.find(record.suite_conditions);
    const std::optional<Conditions> then = part == parts_.end() ? std::nullopt : unpack<Conditions>(part->second);
    const std::string difference = then ? difference_between(*then, suite_conditions_) : "";
    return difference.empty() ? "its settings have changed" : difference;
  }
  for (const std::string& inputs : record.inputs) {
    if (const auto known = changes_.find(inputs); known != changes_.end() && !known->second.empty())
      return known->second;
  }
  return difference_between(record.own_conditions, subject.conditions);
}

std::string Judge::objection(const Subject& subject, const Record& record, Job& job) {
  std::string found = known_objection(subject, record);
  for (std::size_t index = 0; found.empty() && index < record.inputs.size(); ++index)
    found = change_in(record.inputs[index], job);
  return found;
}

std::vector<Judgement> Judge::judge(const std::vector<Subject>& subjects, Job& job) {
  std::set<std::string> keys;
  for (const Subject& subject : subjects) keys.insert(subject.key);
  std::map<std::string, std::vector<Candidate>> candidates;
  std::map<std::string, std::set<std::string>> ids;  // A newer record with the same id may withdraw an older one.
  for (StoredRecord& stored : store_.fetch({keys.begin(), keys.end()})) {
    std::optional<Record> record = unpack<Record>(stored.body);
    if (record && ids[stored.key].insert(stored.id).second)
      candidates[stored.key].push_back({std::move(stored.id), std::move(*record)});
  }

  std::vector<Judgement> judgements(subjects.size());
  // Each round tries every subject's newest candidate that is left.
  for (std::size_t round = 0;; ++round) {
    std::vector<std::pair<std::size_t, const Candidate*>> open;
    Strings hashes;
    for (std::size_t index = 0; index < subjects.size(); ++index) {
      const std::vector<Candidate>& own = candidates[subjects[index].key];
      if (judgements[index].product || round >= own.size()) continue;
      const Record& record = open.emplace_back(index, &own[round]).second->record;
      if (round == 0 && record.suite_conditions != suite_conditions_hash_) hashes.push_back(record.suite_conditions);
      if (!known_objection(subjects[index], record).empty()) continue;
      hashes.insert(hashes.end(), record.inputs.begin(), record.inputs.end());
      hashes.push_back(record.product);
    }
    if (open.empty()) break;
    fetch_parts(hashes);
    for (const auto& [index, candidate] : open) {
      Judgement& judgement = judgements[index];
      const std::string found = objection(subjects[index], candidate->record, job);
      if (round == 0) judgement.why_not = found.empty() ? incomplete_record : found;
      if (!found.empty()) continue;
      judgement = {unpack<Product>(parts_[candidate->record.product]), candidate->record.run, candidate->id,
                   judgement.why_not, candidate->record.inputs};
    }
  }
  for (Judgement& judgement : judgements) {
    if (judgement.why_not.empty()) judgement.why_not = "it has no record of a pass";
    if (judgement.product) judgement.why_not.clear();
  }
  return judgements;
}

}  // namespace muster::reuse
