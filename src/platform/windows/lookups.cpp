#include "platform/lookups.h"

namespace muster::platform {

bool was_sought_in_vain(const fs::path& /*path*/) { return false; }

bool forget_search_for(const fs::path& /*path*/) { return false; }

CreationWatch::CreationWatch(const std::vector<fs::path>& paths) : unmade_(paths.begin(), paths.end()) {}

const std::set<fs::path>& CreationWatch::unmade() { return unmade_; }

}  // namespace muster::platform
