#include "scheduling/run/spread_advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "model/host_lock.h"

namespace muster {
namespace {

// Less is not worth the risk that the classes share something.
constexpr Seconds least_saving_s = 2;
constexpr double least_saving_share = 0.2;

// What starting the additional hosts costs.
constexpr Seconds start_up_s = 0.5;

struct SerialWork {
  RequirementClassId requirement_class = 0;
  Seconds total_s = 0;
  Seconds indivisible_s = 0;  ///< The longest part that no slots can share.
  std::map<std::string_view, Seconds> bonded_s;

  void add(const Ledger::Entry& entry) {
    total_s += entry.duration_s;
    Seconds part_s = entry.duration_s;
    if (!entry.test.together.empty()) part_s = bonded_s[entry.test.together] += entry.duration_s;
    indivisible_s = std::max(indivisible_s, part_s);
  }
};

}  // namespace

std::vector<Problem> advise_spreading(RunState& run) {
  if (run.is_stopped() || run.plan.replay) return {};
  std::map<SourceId, SerialWork> sources;
  Seconds all_work_s = 0;
  for (TestId test = 0; test < run.ledger.size(); ++test) {
    const Ledger::Entry& entry = run.ledger[test];
    if (entry.attempts == 0) continue;
    all_work_s += entry.duration_s;
    const LaneTerms& terms = run.backlog.terms(run.units[entry.unit].lane);
    if (!has_serial_host_lock(terms.locks)) continue;
    sources[entry.source].requirement_class = terms.requirement_class;
    sources[entry.source].add(entry);
  }

  std::vector<Problem> notes;
  for (const auto& [source, work] : sources) {
    const std::set<AgentId>& agents = run.backlog.agents_of(work.requirement_class);
    if (agents.empty()) continue;
    std::uint32_t slots = 0;
    for (const AgentId agent : agents) slots += run.lab.fleet[agent].profile.slots;
    const Seconds serial_s = work.total_s / static_cast<double>(agents.size());
    // Slots that other sources keep busy have nothing to give.
    const Seconds spread_s = std::max(work.indivisible_s, all_work_s / std::max(slots, 1U)) + start_up_s;
    if (serial_s - spread_s < std::max(least_saving_s, least_saving_share * serial_s)) continue;
    notes.push_back({Severity::note, run.discovery.source(source).title,
                     fmt::format("its tests took {:.0f}s one after another. If its classes share no file, database or "
                                 "port, --spread would take about {:.0f}s on {}",
                                 serial_s, spread_s, counted(slots, "slot"))});
  }
  return notes;
}

}  // namespace muster
