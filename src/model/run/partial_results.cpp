#include "model/run/partial_results.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "model/plan/plan.h"

namespace muster {

std::string partial_results_folder(std::uint32_t suite, const StringMap& configuration) {
  return "partial-" + sha256(fmt::format("{} {}", suite, describe(configuration))).substr(0, 12);
}

std::vector<PartialResult> partial_results_among(const StringMap& artifacts, std::uint32_t suite,
                                                 const StringMap& configuration) {
  if (artifacts.empty()) return {};
  const std::string folder = fmt::format("/{}/", partial_results_folder(suite, configuration));
  std::vector<PartialResult> found;
  for (const auto& [path, hash] : artifacts) {
    if (const std::size_t at = path.find(folder); at != std::string::npos)
      found.push_back({path.substr(at + folder.size()), hash});
  }
  return found;
}

}  // namespace muster
