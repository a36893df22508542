#include "agent/environment/container_engines.h"

#include <array>
#include <nlohmann/json.hpp>

#include "platform/file_view.h"

namespace muster {
namespace {

constexpr std::size_t longest_request_line = 8192;
constexpr std::size_t longest_specification = std::size_t{4} << 20;

/// Where engines listen by default: at a path, or below the folder that a variable names.
constexpr std::array<std::pair<const char*, const char*>, 7> usual_sockets{{{"", "/var/run/docker.sock"},
                                                                            {"", "/run/podman/podman.sock"},
                                                                            {"XDG_RUNTIME_DIR", "/docker.sock"},
                                                                            {"XDG_RUNTIME_DIR", "/podman/podman.sock"},
                                                                            {"HOME", "/.docker/run/docker.sock"},
                                                                            {"HOME", "/.docker/desktop/docker.sock"},
                                                                            {"HOME", "/.rd/docker.sock"}}};

/// A container or service has `Binds` and the `Source` of each mount, and a volume may have a folder as its `device`.
std::vector<fs::path> mount_sources(const nlohmann::json& specification) {
  std::vector<fs::path> sources;
  for (std::vector<std::pair<std::string, const nlohmann::json*>> parts{{"", &specification}}; !parts.empty();) {
    const auto [key, value] = std::move(parts.back());
    parts.pop_back();
    if (value->is_structured()) {
      for (const auto& member : value->items())
        parts.emplace_back(value->is_array() ? key : lower(member.key()), &member.value());
    } else if (value->is_string() && (key == "binds" || key == "source" || key == "device")) {
      const auto& text = value->get_ref<const std::string&>();
      if (text.starts_with('/')) sources.emplace_back(key == "binds" ? text.substr(0, text.find(':')) : text);
    }
  }
  return sources;
}

}  // namespace

ContainerEngines find_container_engines(const std::vector<StringMap>& environments) {
  ContainerEngines engines;
  const auto add_socket = [&](const fs::path& path) {
    std::error_code absent;
    const fs::path real = fs::canonical(path, absent);
    if (!absent && fs::is_socket(real, absent) && platform::can_write_to(real)) engines.sockets.insert(real);
  };
  for (const StringMap& environment : environments) {
    for (const auto& [variable, path] : usual_sockets) {
      if (*variable == '\0') add_socket(path);
      if (environment.contains(variable)) add_socket(environment.at(variable) + path);
    }
    for (const char* variable : {"DOCKER_HOST", "CONTAINER_HOST"}) {
      constexpr std::string_view scheme = "unix://";
      const std::string address = environment.contains(variable) ? environment.at(variable) : "";
      if (address.starts_with(scheme)) add_socket(address.substr(scheme.size()));
      engines.any_on_network |= !address.empty() && !address.starts_with(scheme);
    }
  }
  return engines;
}

std::vector<fs::path> MountRequests::add(std::string_view bytes) {
  unread_ += bytes;
  // Clients wait for each reply, so only the latest request is of interest.
  if (const std::size_t end = unread_.rfind(" HTTP/1.1\r\n"); end != std::string::npos) {
    const std::string_view line = std::string_view(unread_).substr(0, end);
    const std::string_view target = line.substr(line.rfind(' ') + 1);
    const std::string_view route = target.substr(0, target.find('?'));
    is_creating_ = route.ends_with("/create") || route.ends_with("/update");
    unread_.erase(0, end + 1);
  }
  std::vector<fs::path> sources;
  const std::size_t first = is_creating_ ? unread_.find('{', unread_.find("\r\n\r\n")) : std::string::npos;
  const std::size_t last = first != std::string::npos ? unread_.rfind('}') : std::string::npos;
  if (last != std::string::npos && first < last) {
    const auto specification = nlohmann::json::parse(unread_.substr(first, last - first + 1), nullptr, false);
    is_creating_ = specification.is_discarded();
    sources = mount_sources(specification);
  }
  is_creating_ = is_creating_ && unread_.size() < longest_specification;
  if (!is_creating_) unread_.erase(0, unread_.size() - std::min(unread_.size(), longest_request_line));
  return sources;
}

}  // namespace muster
