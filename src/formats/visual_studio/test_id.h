#pragma once

#include <string>
#include <string_view>

namespace muster {

/// The GUID by which an .orderedtest file knows "Namespace.Class.Method".
std::string visual_studio_id(std::string_view full_name);

}  // namespace muster
