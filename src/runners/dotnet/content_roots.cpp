#include "runners/dotnet/content_roots.h"

#include <nlohmann/json.hpp>

namespace muster::dotnet {

void relocate_content_roots(const Suite& localised, const PathMap& paths, const Launcher& launcher) {
  const fs::path file = fs::path(localised.target).parent_path() / "MvcTestingAppManifest.json";
  if (!fs::exists(file)) return;
  const nlohmann::json built = nlohmann::json::parse(read_file(file), nullptr, false);
  if (!built.is_object()) return;
  nlohmann::json relocated = built;
  for (nlohmann::json& folder : relocated) {
    if (folder.is_string()) folder = launcher.paths_inside(paths.rewrite(folder.get<std::string>()));
  }
  if (relocated != built) write_file(file, relocated.dump());
}

}  // namespace muster::dotnet
