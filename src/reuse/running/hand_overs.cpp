#include "reuse/running/hand_overs.h"

#include <fmt/format.h>

#include <functional>

namespace muster::reuse {
namespace {

void visit_sightings(const std::vector<Unit>& units,
                     const std::function<void(const Unit&, const std::string&, const Sighting&)>& visit) {
  for (const Unit& unit : units) {
    if (unit.scope == nullptr) continue;
    for (const auto& [path, sighting] : unit.scope->observation().findings().paths) visit(unit, path, sighting);
  }
}

}  // namespace

bool is_written(const Sighting& sighting) { return sighting.is_made || sighting.is_appended; }

bool is_taken_in(const std::string& path, const Sighting& sighting, const Places& places) {
  const bool is_file = sighting.stamp && sighting.stamp->kind == platform::FileKind::file;
  const bool is_missed = !sighting.stamp && !is_written(sighting) && places.is_in_project(path);
  return (is_file || is_missed) &&
         (sighting.is_read || sighting.is_loaded || (sighting.is_examined && !is_written(sighting)));
}

std::map<const Unit*, std::string> hand_overs_among(const std::vector<Unit>& units, const Places& places) {
  std::unordered_map<std::string, std::vector<const Unit*>> writers;
  visit_sightings(units, [&](const Unit& unit, const std::string& path, const Sighting& sighting) {
    if (is_written(sighting)) writers[path].push_back(&unit);
  });
  std::map<const Unit*, std::string> found;
  if (writers.empty()) return found;
  visit_sightings(units, [&](const Unit& reader, const std::string& path, const Sighting& sighting) {
    if (!is_taken_in(path, sighting, places)) return;
    for (std::string place = path; place != "/"; place = parent_of(place)) {
      const auto written = writers.find(place);
      if (written == writers.end()) continue;
      const std::string name = shown(places.name_of(path));
      for (const Unit* writer : written->second) {
        if (writer == &reader) continue;
        found.try_emplace(writer, fmt::format("writes {}, which another test reads", name));
        found.try_emplace(&reader, fmt::format("reads {}, which another test writes", name));
      }
    }
  });
  return found;
}

}  // namespace muster::reuse
