#include "runners/cargo/manifest.h"

#include <algorithm>

#include "formats/toml_table.h"

namespace muster::cargo {
namespace {

std::optional<TomlTable> workspace_in(const fs::path& folder) {
  return TomlTable::load(folder / "Cargo.toml").table("workspace");
}

}  // namespace

bool has_own_harness(const fs::path& manifest, const std::string& kind, const std::string& name) {
  const TomlTable package = TomlTable::load(manifest);
  if (kind != "bin" && kind != "test" && kind != "example" && kind != "bench") {
    const std::optional<TomlTable> library = package.table("lib");
    return library && library->flag("harness") == false;
  }
  return std::ranges::any_of(package.tables(kind), [&](const TomlTable& target) {
    return target.text("name") == name && target.flag("harness") == false;
  });
}

bool stands_for_all_members(const fs::path& folder) {
  const std::optional<TomlTable> workspace = workspace_in(folder);
  return workspace && !workspace->has("default-members");
}

bool is_in_workspace(const fs::path& outer, const fs::path& inner) {
  const std::optional<TomlTable> workspace = workspace_in(outer);
  return workspace && !workspace_in(inner) &&
         std::ranges::none_of(workspace->texts("exclude"), [&](const std::string& excluded) {
           return is_within(inner, (outer / excluded / "").lexically_normal().parent_path());
         });
}

}  // namespace muster::cargo
