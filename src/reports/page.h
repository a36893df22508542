#pragma once

#include <string>
#include <string_view>

namespace muster {

/// The page that web/ builds. With a report's JSON it shows that run; with none it is the dashboard.
std::string dashboard_page(std::string report = {});

/// The content security policy that lets just the page's own script and style run.
std::string_view dashboard_policy();

/// The type to show a file as, by its name. Whatever could carry a script is plain bytes.
std::string_view safe_media_type(const std::string& name);

}  // namespace muster
