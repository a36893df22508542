#include "load/script/check_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "load/http/origins.h"
#include "load/http/tls.h"
#include "load/model/measures.h"
#include "load/model/schedule.h"
#include "load/script/program.h"

namespace muster::load {

namespace {

/// A figure of the wrong one of two things that have the same name could pass where the other fails.
void refuse_ambiguous(const std::string& subject, const Tallies& tallies) {
  std::set<std::string> meanings;
  bool has_other_requests = false;
  for (const auto& [key, series] : tallies.series) {
    if (key.name == subject && key.kind == SeriesKind::transaction) meanings.insert("a transaction");
    if (key.name == subject && key.kind == SeriesKind::request) meanings.insert("a request");
    has_other_requests |= key.scenario == subject && key.kind == SeriesKind::request && key.name != subject &&
                          !key.name.ends_with(" (redirects)");
  }
  if (has_other_requests) meanings.insert("a scenario");
  if (meanings.size() < 2) return;
  throw InputError(
      fmt::format("\"{}\" in a threshold or goal names {}", subject, join({meanings.begin(), meanings.end()}, " and ")),
      "rename all but the one that is meant");
}

}  // namespace

void check_plan(const LoadPlan& plan) {
  for (const auto& [from, to] : plan.hosts) check_host_mapping(from, to);

  const WorkerJob job{.assignment = {.participants = {{.name = "agent", .weight = 1}}}};
  Resources resources(job, std::nullopt);
  for (const std::string& text : {plan.proxy, plan.client_cert, plan.client_key}) resources.with_environment(text);
  if (!contains(plan.proxy, "{{")) Proxy::parse(plan.proxy);
  const bool has_own_files = !plan.client_cert.empty() && !contains(plan.client_cert + plan.client_key, "{{");
  if (!plan.ca_file.empty() || has_own_files) {
    const TlsContext readable({plan.ca_file, has_own_files ? plan.client_cert : "", plan.client_key}, plan.insecure,
                              plan.http);
  }
  Tallies tallies;
  Strings subjects{std::string(all_pages)};
  std::vector<const Measure*> measures;
  for (const Scenario& scenario : plan.scenarios) {
    const Program program(scenario, resources, tallies);
    subjects.push_back(scenario.name);
    for (std::size_t stage = 0; stage < scenario.stages.size(); ++stage)
      subjects.push_back(stage_name(scenario, stage));
    if (scenario.goal) measures.push_back(&scenario.goal->measure);
  }
  for (const auto& [key, series] : tallies.series) subjects.push_back(key.name);
  for (const Threshold& threshold : plan.thresholds) measures.push_back(&threshold.measure);
  for (const Measure* measure : measures) {
    if (measure->subject.empty() || is_counter(measure->metric)) continue;
    refuse_ambiguous(measure->subject, tallies);
    if (std::ranges::count(subjects, measure->subject) > 0) continue;
    throw InputError(fmt::format("no scenario, test, transaction or request is called \"{}\"", measure->subject),
                     suggestion(measure->subject, subjects));
  }
}

}  // namespace muster::load
