#include "platform/file_view.h"

namespace muster::platform {

std::optional<FileView> FileView::make(const std::vector<Graft>& /*grafts*/, const fs::path& /*scratch*/) {
  return std::nullopt;
}

bool FileView::is_possible() { return false; }

bool FileView::allows_changing_user() { return false; }

bool can_write_to(const fs::path& path) {
  return (fs::status(path).permissions() & fs::perms::owner_write) != fs::perms::none;
}

}  // namespace muster::platform
