#pragma once

#include <string>

namespace muster::platform {

/// Asks the desktop, if there is one, to show a page. The browser outlives Muster.
void open_in_browser(const std::string& url);

}  // namespace muster::platform
