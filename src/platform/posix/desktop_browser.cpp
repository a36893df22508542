#include "platform/desktop_browser.h"

#include <unistd.h>

#include "platform/posix/detached.h"
#include "platform/system.h"

namespace muster::platform {

void open_in_browser(const std::string& url) {
  if (!variable("DISPLAY") && !variable("WAYLAND_DISPLAY") && !variable("BROWSER")) return;
  pid_t unused = 0;
  // If this fails, the link that was printed still works.
  start_detached("env", {"env", "-u", "MUSTER_TOKEN", "xdg-open", url}, environ, {}, unused);
}

}  // namespace muster::platform
