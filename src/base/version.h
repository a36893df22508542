#pragma once

#include <string>

namespace muster {

std::string version();

}  // namespace muster
