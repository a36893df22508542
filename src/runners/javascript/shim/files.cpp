#include "runners/javascript/shim/files.h"

namespace muster::javascript {

std::vector<std::pair<std::string_view, std::string_view>> shim_scripts() {
  return {
#include "runners/javascript/shim.inc"
  };
}

}  // namespace muster::javascript
