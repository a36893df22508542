#include "reuse/running/project_traffic.h"

#include <fmt/format.h>

#include "reuse/running/hand_overs.h"

namespace muster::reuse {

void ProjectTraffic::join(SuiteRecords* suite) {
  const std::scoped_lock lock(mutex_);
  members_.insert(suite);
}

void ProjectTraffic::leave(SuiteRecords* suite) {
  const std::scoped_lock lock(mutex_);
  members_.erase(suite);
}

std::set<SuiteRecords*> ProjectTraffic::members() const {
  const std::scoped_lock lock(mutex_);
  return members_;
}

void ProjectTraffic::add(const SuiteRecords* suite, const Observation& unit, const Places& places) {
  const std::scoped_lock lock(mutex_);
  unit.visit_paths([&](const std::string& path, const Sighting& sighting) {
    if (!places.is_in_project(path)) return;
    if (is_written(sighting)) writers_[path].insert(suite);
    if (!is_taken_in(path, sighting, places)) return;
    for (std::string place = path; readers_[place].insert(suite).second;) place = parent_of(place);
  });
}

std::string ProjectTraffic::hand_over(const SuiteRecords* suite, const Findings& unit, const Places& places) const {
  const std::scoped_lock lock(mutex_);
  const auto has_another = [&](const SuitesByPath& suites, const std::string& path) {
    const auto found = suites.find(path);
    return found != suites.end() && found->second.size() > found->second.count(suite);
  };
  for (const auto& [path, sighting] : unit.paths) {
    if (writers_.empty() || !places.is_in_project(path)) continue;
    if (is_written(sighting) && has_another(readers_, path))
      return fmt::format("writes {}, which another suite reads", shown(places.name_of(path)));
    if (!is_taken_in(path, sighting, places)) continue;
    for (std::string place = path; place != "/"; place = parent_of(place)) {
      if (has_another(writers_, place))
        return fmt::format("reads {}, which another suite writes", shown(places.name_of(path)));
    }
  }
  return {};
}

std::set<std::string> ProjectTraffic::written() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> paths;
  for (const auto& [path, suites] : writers_) paths.insert(path);
  return paths;
}

}  // namespace muster::reuse
