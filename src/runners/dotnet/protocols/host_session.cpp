#include "runners/dotnet/protocols/host_session.h"

#include <unordered_set>

namespace muster::dotnet {

std::unique_ptr<HostSession> open_session(const Launch& launch, Job& job) {
  return launch.module.protocol == Protocol::vstest ? open_vstest(launch, job) : open_testing_platform(launch, job);
}

std::string join_selectors(const std::vector<const FoundTest*>& tests) {
  std::unordered_set<std::string_view> ids;
  std::string joined;
  for (const FoundTest* test : tests) {
    if (ids.insert(test->id).second) joined.append(joined.empty() ? "" : ",").append(test->selector);
  }
  return joined;
}

std::string join_lines(const std::string& first, const std::string& second) {
  return replace_all(first + (first.empty() || second.empty() ? "" : "\n") + second, "\r\n", "\n");
}

}  // namespace muster::dotnet
