#include "load/command/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/follow.h"
#include "client/repository.h"
#include "load/control/verdict.h"
#include "load/model/measures.h"
#include "load/reports/presenter.h"
#include "load/reports/reports.h"

namespace muster::load {
namespace {

/// The one that the controller will give the run.
std::string project_of(client::Connection& connection, const Plan& plan) {
  if (!plan.project.empty()) return plan.project;
  const std::string of_token = nlohmann::json::parse(connection.call("GET", "me")).at("project");
  return of_token.empty() ? client::repository_of(plan.directory).name : of_token;
}

std::string last_passing_run(client::Connection& connection, const Plan& plan) {
  const std::string project = project_of(connection, plan);
  for (std::string before = "0";;) {
    const auto runs = nlohmann::json::parse(
        connection.call("GET", fmt::format("runs?limit=500&project={}&before={}", percent_encode(project), before)));
    if (runs.empty()) {
      throw InputError(fmt::format("there is no baseline, since {} has not passed before", plan.load->name),
                       "make one with --compare none, or name a run or a JSON report with --compare");
    }
    for (const nlohmann::json& run : runs) {
      if (run.at("kind") == "load" && run.at("title") == plan.title && run.at("exit_code") == 0)
        return run.at("id").dump();
    }
    before = runs.back().at("id").dump();
  }
}

Baseline baseline_of_run(client::Connection& connection, const std::string& run,
                         const std::vector<Threshold>& thresholds) {
  RunView earlier;
  client::follow(connection, run, client::Follow::stored, earlier, nullptr);
  const View* view = load_view_of(earlier);
  if (view == nullptr)
    throw InputError(fmt::format("run {} is not a load run", earlier.run.id), "`muster runs` lists them");
  Baseline baseline{fmt::format("run {}", earlier.run.id), std::string(view->verdict()), view->rows()};
  for (const Threshold& threshold : thresholds) {
    if (const std::optional<double> value = value_for(threshold, view->totals))
      baseline.measures[describe(threshold.measure)] = *value;
  }
  return baseline;
}

void set_limit(Threshold& threshold, const Baseline& baseline) {
  if (baseline.verdict == "invalid" || baseline.verdict == "running")
    throw InputError(baseline.label + " is no valid run, so it cannot be a baseline", "name another with --compare");
  const std::optional<double> before = figure(baseline.measures, describe(threshold.measure));
  if (!before)
    throw InputError(fmt::format("{} has no figure for \"{}\"", baseline.label, threshold.text),
                     "make a new baseline with --compare none");
  threshold.limit = *before * (1 + threshold.margin->percent / 100) + threshold.margin->amount;
  threshold.text += fmt::format(" ({} in {})", format_amount(threshold.measure.metric, before), baseline.label);
}

}  // namespace

std::optional<Baseline> apply_baseline(client::Connection& connection, const std::string& name, Plan& plan) {
  std::vector<Threshold>& thresholds = plan.load->thresholds;
  const auto is_relative = [](const Threshold& threshold) { return threshold.margin.has_value(); };
  if (name == "none" && std::erase_if(thresholds, is_relative) > 0)
    plan.load->notes.emplace_back("thresholds against a baseline are left out, as --compare none asks");
  if (name == "none" || (name.empty() && std::ranges::none_of(thresholds, is_relative))) return std::nullopt;
  const bool is_last = name.empty() || name == "last";
  Baseline baseline = is_last || parse_number(name)
                          ? baseline_of_run(connection, is_last ? last_passing_run(connection, plan) : name, thresholds)
                          : read_baseline(name);
  for (Threshold& threshold : thresholds) {
    if (threshold.margin) set_limit(threshold, baseline);
  }
  return baseline;
}

}  // namespace muster::load
