#include "reports/files/json_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/crypto.h"
#include "formats/nesting.h"
#include "model/traits.h"
#include "reports/files/html.h"

namespace muster {
namespace {

using nlohmann::json;

constexpr std::uintmax_t most_bytes = std::uintmax_t{2} << 30;

Outcome outcome_in(const json& object) {
  const std::string name = object.at("outcome");
  const std::optional<Outcome> outcome = outcome_named(name);
  if (!outcome) throw InputError(fmt::format("\"{}\" is not an outcome", name));
  return *outcome;
}

Attempt attempt_in(const json& object) {
  return {.outcome = outcome_in(object),
          .duration_s = object.value("duration_s", 0.0),
          .message = object.value("message", ""),
          .output = object.value("output", ""),
          .agent = object.contains("agent") && object["agent"].is_string() ? object["agent"].get<std::string>() : "",
          .slot = object.value("slot", 0U),
          .started_at = object.value("started_at", 0.0),
          .leaked = object.value("leaked", false),
          .reused_from = object.value("reused_from", RunId{0})};
}

void add_test(const json& test, RunView& view) {
  const auto id = static_cast<TestId>(view.tests.size());
  ListedTest listed{test.at("name"), test.value("class", ""), test.value("repetition", 0U),
                    test.value("quarantined", false)};
  for (const json& trait : test.value("traits", json::array()))
    listed.traits.push_back({trait.at("name"), trait.at("value")});
  StringMap configuration = test.value("configuration", StringMap());
  const std::string project = trait_named(listed.traits, project_trait);
  std::erase_if(configuration, [&](const auto& entry) {
    return !project.empty() && entry.first == project_key && entry.second == project;
  });
  view.apply(TestsListed{test.value("source", ""), std::move(configuration), {std::move(listed)}});
  if (test.contains("attempt_log")) {
    for (const json& attempt : test["attempt_log"]) view.apply(AttemptEnded{id, attempt_in(attempt)});
  } else if (test.value("attempts", 1) > 0) {
    view.apply(AttemptEnded{id, attempt_in(test)});
  }
  view.apply(Verdict{id, outcome_in(test), view.tests.back().attempts.empty() ? test.value("message", "") : ""});
  view.tests.back().artifacts = test.value("artifacts", Strings());
  view.tests.back().parent = test.value("parent", "");
}

/// A kind that a later version added is left out.
void add_phase(const json& phase, RunView& view) {
  const auto* const name = std::ranges::find(phase_names, phase.at("kind").get<std::string>());
  if (name == phase_names.end()) return;
  const json& slot = phase.at("slot");
  view.apply(Phase{static_cast<PhaseKind>(name - phase_names.begin()), phase.at("agent"),
                   slot.is_null() ? std::nullopt : std::optional(slot.get<std::uint32_t>()), phase.at("source"),
                   phase.at("started_at"), phase.at("duration_s")});
}

ReportedRun add_report(const json& report, RunView& view) {
  for (const json& phase : report.value("phases", json::array())) add_phase(phase, view);
  for (const json& test : report.at("tests")) add_test(test, view);
  for (const char* list : {"errors", "notes"}) {
    for (const json& problem : report.value(list, json::array())) {
      Severity severity = Severity::failure;
      for (const Severity kind : {Severity::incomplete, Severity::no_tests}) {
        if (problem.value("kind", "") == name_of(kind)) severity = kind;
      }
      if (list == std::string_view("notes")) severity = Severity::note;
      view.apply(Problem{severity, problem.value("source", ""), problem.at("message"), problem.value("output", ""),
                         problem.value("agent", "")});
    }
  }
  ReportedRun reported{{.project = report.value("project", ""),
                        .user = report.value("user", ""),
                        .title = report.value("title", ""),
                        .created_at = report.value("started_at", 0.0),
                        .exit_code = report.value("exit_code", static_cast<int>(ExitCode::incomplete)),
                        .duration_s = report.value("duration_s", 0.0),
                        .labels = report.value("labels", StringMap())}};
  if (report.contains("shard")) {
    const json& shard = report["shard"];
    reported.shard = {shard.at("index"), shard.at("count"), shard.at("tests_in_all"), shard.at("fingerprint")};
    reported.minimum_tests = shard.value("min_tests", 0U);
  }
  return reported;
}

/// It was saved on another machine, so each ending of its path is tried in the report's folder. Only the content that
/// the report names will do, which also keeps a report from drawing other files into a page.
std::optional<fs::path> find_saved_file(const std::string& saved_as, const Artifact& artifact, const fs::path& folder) {
  std::string ending = replace_all(saved_as, "\\", "/");
  for (fs::path candidate = saved_as;; candidate = folder / ending) {
    std::error_code absent;
    if (fs::file_size(candidate, absent) == artifact.size && sha256(read_file(candidate)) == artifact.hash)
      return candidate;
    if (!contains(ending, "/")) return std::nullopt;
    ending.erase(0, ending.find('/') + 1);
  }
}

/// The report's tests are those of `view` from `first_test` on.
void add_artifacts(const json& report, const fs::path& folder, TestId first_test, RunView& view) {
  std::map<std::string, TestId> owners;
  for (TestId test = first_test; test < view.tests.size(); ++test) {
    for (const std::string& file : view.tests[test].artifacts) owners.emplace(file, test);
  }
  std::set<std::string> names;
  for (const Artifact& earlier : view.artifacts) names.insert(earlier.path);
  for (const json& saved : report.value("saved_files", json::array())) {
    const std::string file = saved.at("file");
    Artifact artifact{{}, saved.at("name"), saved.at("sha256"), saved.at("size")};
    while (!names.insert(artifact.path).second) artifact.path.insert(0, 1, '+');
    if (const auto owner = owners.find(file); owner != owners.end()) artifact.test = owner->second;
    if (artifact.size <= most_bytes_of_files_in_html) {
      if (const std::optional<fs::path> found = find_saved_file(file, artifact, folder))
        view.saved_artifacts[artifact.path] = found->string();
    }
    view.apply(std::move(artifact));
  }
}

}  // namespace

ReportedRun read_json_report(const fs::path& file, RunView& view, bool with_artifacts) {
  const std::string text = read_json_text(file, most_bytes);
  try {
    const json report = json::parse(text);
    const auto first_test = static_cast<TestId>(view.tests.size());
    ReportedRun reported = add_report(report, view);
    if (with_artifacts) add_artifacts(report, file.parent_path(), first_test, view);
    return reported;
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(
        fmt::format("{} is not a JSON report of Muster's: {}", file.string(), trim(cause.substr(cause.find(']') + 1))),
        "write one with --report FILE.json");
  }
}

}  // namespace muster
