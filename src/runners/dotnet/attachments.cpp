#include "runners/dotnet/attachments.h"

#include <fmt/core.h>

#include <utility>

#include "base/crypto.h"

namespace muster::dotnet {

Strings Attachments::keep(const Strings& files) {
  Strings kept;
  for (const std::string& named : files) {
    const fs::path file = slot_.launcher.path_outside(named);
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(file.string());
    const fs::path copy = slot_.scratch / "attachments" / random_hex(8) / file.filename();
    std::error_code failed;  // The file itself is then sent, or says why it cannot be.
    fs::create_directories(copy.parent_path(), failed);
    const bool is_copied = stamp && fs::copy_file(file, copy, failed);
    if (is_copied) originals_[copy.string()] = {named, *stamp};
    if (stamp) note_if_shared(file, *stamp);
    kept.push_back(is_copied ? copy.string() : named);
  }
  return kept;
}

/// Nothing makes a host wait until a file has been copied.
void Attachments::note_if_shared(const fs::path& file, const platform::FileStamp& stamp) {
  const bool is_new = static_cast<double>(stamp.modified_ns) / 1e9 > began_at_;
  if (std::exchange(last_versions_[file], stamp) != stamp || !is_new) return;
  batch_.note(fmt::format("several tests attached one version of {}. If each writes its own, give each another path",
                          file.filename().string()));
}

void Attachments::attach(std::size_t index, const Strings& kept) {
  const auto artifacts = slot_.environment.find("MUSTER_ARTIFACTS");
  for (const std::string& copy : kept) {
    const auto original = originals_.extract(copy);
    // The agent copies a file of that folder for itself, and would send it a second time if it did not know of it.
    const bool is_agents = original && artifacts != slot_.environment.end() &&
                           is_within(original.mapped().file, artifacts->second) &&
                           platform::stamp_of(original.mapped().file.string()) == original.mapped().stamp;
    batch_.attach(index, is_agents ? original.mapped().file : fs::path(copy));
  }
}

}  // namespace muster::dotnet
