#include "platform/services.h"

namespace muster::platform {

ServiceState log_on_state(const std::string& name) {
  const bool installed = fs::exists(log_on_entry(name));
  return {installed ? "installed, starts at log-on" : "not installed", installed};
}

}  // namespace muster::platform
