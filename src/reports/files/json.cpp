#include <nlohmann/json.hpp>

#include "model/recorded_properties.h"
#include "model/stable_id.h"
#include "model/traits.h"
#include "reports/reports.h"
#include "reports/reuse_tally.h"
#include "reports/run_log.h"
#include "reports/run_presenter.h"

namespace muster {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t most_predecessors = 50;

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void set_if_any(Json& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

Json describe_attempt(const Attempt& attempt) {
  Json object{{"outcome", name_of(attempt.outcome)},
              {"duration_s", attempt.duration_s},
              {"agent", attempt.agent},
              {"slot", attempt.slot},
              {"started_at", attempt.started_at}};
  set_if_any(object, "message", attempt.message);
  set_if_any(object, "output", attempt.output);
  return object;
}

Json describe_test(const RunView& view, const TestView& test) {
  const SourceView& source = view.sources[test.source];
  const Attempt evidence = view.evidence(test);
  const Attempt& last = test.attempts.empty() ? evidence : view.attempt(test.attempts.back());
  Json object{{"id", stable_test_id(source.name, test.listed.name)},
              {"name", test.listed.name},
              {"source", source.name},
              {"configuration", Json::object()},
              {"outcome", name_of(test.outcome())},
              {"duration_s", last.duration_s},
              {"agent", test.attempts.empty() ? Json() : Json(last.agent)},
              {"attempts", test.attempts.size()}};
  for (const auto& [key, value] : shown_configuration(source.configuration, test.listed.traits))
    object["configuration"][key] = value;
  set_if_any(object, "class", test.listed.group);
  set_if_any(object, "parent", test.parent);
  if (!test.attempts.empty()) {
    object["slot"] = last.slot;
    object["started_at"] = last.started_at;
  }
  set_if_any(object, "message", evidence.message);
  set_if_any(object, "output", evidence.output);
  if (last.leaked) object["leaked"] = true;
  if (last.reused_from != 0) object["reused_from"] = last.reused_from;
  set_if_any(object, "why_it_runs", test.listed.why_it_runs);
  for (const Property& property : recorded_properties(evidence.output))
    object["properties"].push_back({{"name", property.name}, {"value", property.value}});
  for (const Property& trait : test.listed.traits)
    object["traits"].push_back({{"name", trait.name}, {"value", trait.value}});
  if (test.listed.quarantined) object["quarantined"] = true;
  if (test.listed.repetition > 0) object["repetition"] = test.listed.repetition;
  if (!view.artifacts_of(test).empty()) object["artifacts"] = view.artifacts_of(test);
  if (const std::optional<AttemptId> id = view.evidence_id(test); id && is_failure(evidence.outcome)) {
    for (const TestId earlier : view.tests_before(*id, most_predecessors)) {
      object["ran_after"].push_back(view.tests[earlier].listed.name);
    }
  }
  if (test.attempts.size() > 1) {
    for (const AttemptId id : test.attempts)
      object["attempt_log"].push_back(describe_attempt(view.attempt_in_full(id)));
  }
  return object;
}

Json describe_run(const RunView& view) {
  Json run{{"id", view.run.id},
           {"project", view.run.project},
           {"user", view.run.user},
           {"title", view.run.title},
           {"labels", view.run.labels},
           {"started_at", view.run.created_at},
           {"duration_s", view.end ? view.end->duration_s : 0},
           {"exit_code", static_cast<int>(view.exit_code())},
           {"summary", Json::object()},
           {"errors", Json::array()},
           {"notes", Json::array()},
           {"artifacts", view.run_artifacts}};
  for (std::size_t index = 0; index < outcome_names.size(); ++index) {
    run["summary"][std::string(outcome_names.at(index))] = view.tally()[static_cast<Outcome>(index)];
  }
  for (const Problem& problem : view.problems) {
    Json object{
        {"message", problem.message}, {"source", problem.source}, {"agent", problem.agent}, {"output", problem.output}};
    if (problem.severity != Severity::note) object["kind"] = name_of(problem.severity);
    run[problem.severity == Severity::note ? "notes" : "errors"].push_back(std::move(object));
  }
  for (const Artifact& artifact : view.artifacts) {
    if (const auto saved = view.saved_artifacts.find(artifact.path); saved != view.saved_artifacts.end()) {
      run["saved_files"].push_back({{"file", fs::absolute(saved->second).string()},
                                    {"name", artifact.path},
                                    {"sha256", artifact.hash},
                                    {"size", artifact.size}});
    }
  }
  if (const std::optional<ReuseTally> reuse = reuse_tally_of(view))
    run["changed"] = {{"ran", reuse->ran}, {"reused", reuse->reused}, {"saved_s", reuse->saved_s}};
  if (const std::optional<Sharded>& shard = view.sharded) {
    run["shard"] = {{"index", shard->index},
                    {"count", shard->count},
                    {"tests_in_all", shard->tests_in_all},
                    {"fingerprint", shard->fingerprint},
                    {"min_tests", view.rules ? view.rules->minimum_tests : 0}};
  }
  return run;
}

}  // namespace

void write_json(const RunView& view, std::ostream& out) {
  if (view.presenter) return view.presenter->write_json(view, out);
  // One test at a time, so that a large run's output is never all in memory.
  out << "{\n";
  const Json run = describe_run(view);
  for (const auto& item : run.items()) out << "  \"" << item.key() << "\": " << dump(item.value()) << ",\n";
  out << "  \"phases\": [";
  const char* separator = "\n    ";
  for (const Phase& phase : view.phases) out << std::exchange(separator, ",\n    ") << phase_json(phase);
  out << "\n  ],\n  \"tests\": [";
  separator = "\n    ";
  for (const TestView& test : view.results())
    out << std::exchange(separator, ",\n    ") << dump(describe_test(view, test));
  out << "\n  ]\n}\n";
}

}  // namespace muster
