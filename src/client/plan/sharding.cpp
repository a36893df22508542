#include "client/plan/sharding.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include <map>
#include <tuple>
#include "formats/results.h"
#include "platform/system.h"
#include "reports/files/json_reader.h"

namespace muster::client {
namespace {

struct CiService {
  const char* index;
  const char* count;
  std::uint32_t first_index;
  const char* proof;  ///< A variable that must be set too, where other services use the same names from another base.
};

constexpr std::array ci_services{CiService{"SYSTEM_JOBPOSITIONINPHASE", "SYSTEM_TOTALJOBSINPHASE", 1, nullptr},
                                 CiService{"CIRCLE_NODE_INDEX", "CIRCLE_NODE_TOTAL", 0, nullptr},
                                 CiService{"BUILDKITE_PARALLEL_JOB", "BUILDKITE_PARALLEL_JOB_COUNT", 0, nullptr},
                                 CiService{"CI_NODE_INDEX", "CI_NODE_TOTAL", 1, "GITLAB_CI"}};

std::uint32_t whole_number(const std::string& text, const std::string& origin) {
  const std::optional<double> number = parse_number(trim(text));
  if (!number || *number < 0 || *number > 1e9 || *number != std::floor(*number)) {
    throw InputError(fmt::format("{} is not a shard", origin), "write --shard I/N, such as 2/5, or --shard auto");
  }
  return static_cast<std::uint32_t>(*number);
}

/// As .NET and GoogleTest spell a test, and as pytest does: "tests.test_cart.TestCart" is
/// "tests/test_cart.py::TestCart".
Strings qualified_names(const ReportedResult& result) {
  const std::string path = replace_all(result.class_name, ".", "/");
  Strings names{fmt::format("{}.{}", result.class_name, result.name), fmt::format("{}.py::{}", path, result.name)};
  if (const std::size_t last = path.rfind('/'); last != std::string::npos) {
    names.push_back(fmt::format("{}.py::{}::{}", path.substr(0, last), path.substr(last + 1), result.name));
  }
  return names;
}

/// Azure Pipelines and GitLab number the jobs of a matrix as they do parallel ones. Each is in another configuration,
/// so none would run the tests that it left to the others.
void refuse_matrix_job(std::string_view count_variable, const Shard& shard) {
  std::optional<std::string> evidence;
  if (count_variable == "SYSTEM_TOTALJOBSINPHASE") {
    evidence = platform::variable("SYSTEM_PARALLELEXECUTIONTYPE");
    if (evidence && equal_ignoring_case(*evidence, "MultiMachine")) return;
  } else if (count_variable == "CI_NODE_TOTAL") {
    // A parallel job is named "test 2/4", and one of a matrix "test: [linux, 3.12]".
    evidence = platform::variable("CI_JOB_NAME");
    if (evidence && evidence->ends_with(fmt::format(" {}/{}", shard.index, shard.count))) return;
  }
  if (!evidence) return;
  throw InputError(
      fmt::format("--shard auto is in a job of a matrix ({}), not in one of several equal jobs", *evidence),
      "leave --shard out, or give it from a variable of the matrix, such as --shard 2/5");
}

Shard shard_of_ci_job() {
  for (const CiService& service : ci_services) {
    const std::optional<std::string> count = platform::variable(service.count);
    if (!count || (service.proof != nullptr && !platform::variable(service.proof))) continue;
    if (*count == "1") return {};
    const std::string index = platform::variable(service.index).value_or("");
    const std::string origin = fmt::format("{}={} with {}={}", service.index, index, service.count, *count);
    const Shard shard{whole_number(index, origin) + 1 - service.first_index, whole_number(*count, origin)};
    refuse_matrix_job(service.count, shard);
    return shard;
  }
  if (platform::variable("BUILDKITE")) return {};  // It sets neither variable in a step that is not parallel.
  throw InputError("--shard auto found no parallel job of Azure Pipelines, GitLab, CircleCI or Buildkite",
                   "give the shard yourself, such as --shard 2/5");
}

}  // namespace

Shard parse_shard(const std::string& text) {
  if (text == "auto") return shard_of_ci_job();
  const Strings parts = split(text, '/');
  const std::string origin = fmt::format("\"{}\"", text);
  return {whole_number(parts.front(), origin), whole_number(parts.size() == 2 ? parts.back() : "", origin)};
}

void add_timings(std::vector<Timing>& timings, const fs::path& report) {
  if (lower(report.extension().string()) != ".json") {
    // Tools differ on whether a result's name includes its class, so it is offered both ways.
    for (const ReportedResult& result : read_results(report)) {
      if (!result.duration_s) continue;
      timings.push_back({result.name, *result.duration_s});
      if (result.name.starts_with(result.class_name)) continue;
      for (std::string& name : qualified_names(result)) timings.push_back({std::move(name), *result.duration_s});
    }
    return;
  }
  RunView view;
  read_json_report(report, view);
  std::map<std::tuple<std::string, std::size_t, std::uint32_t>, Seconds> of_cases;
  for (const TestView& test : view.tests) {
    if (test.attempts.empty()) continue;
    const Seconds duration_s = view.attempt(test.attempts.back()).duration_s;
    if (test.parent.empty()) {
      timings.push_back({test.listed.name, duration_s});
    } else {
      of_cases[{test.parent, test.source, test.listed.repetition}] += duration_s;
    }
  }
  // The first timing of a name stands, so these serve only the tests that have none of their own.
  for (const auto& [parent, duration_s] : of_cases) timings.push_back({std::get<0>(parent), duration_s});
}

}  // namespace muster::client
