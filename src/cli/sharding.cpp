#include "cli/sharding.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "platform/system.h"
#include "reports/json_reader.h"

namespace muster::cli {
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

Shard shard_of_ci_job() {
  for (const CiService& service : ci_services) {
    const std::optional<std::string> count = platform::variable(service.count);
    if (!count || (service.proof != nullptr && !platform::variable(service.proof))) continue;
    if (*count == "1") return {};
    const std::string index = platform::variable(service.index).value_or("");
    const std::string origin = fmt::format("{}={} with {}={}", service.index, index, service.count, *count);
    return {whole_number(index, origin) + 1 - service.first_index, whole_number(*count, origin)};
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
  RunView view;
  read_json_report(report, view);
  for (const TestView& test : view.tests) {
    if (!test.attempts.empty()) timings.push_back({test.listed.name, view.attempt(test.attempts.back()).duration_s});
  }
}

}  // namespace muster::cli
