#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace muster::javascript {

/// The name and the text of each script in this folder.
std::vector<std::pair<std::string_view, std::string_view>> shim_scripts();

}  // namespace muster::javascript
