#include "runners/cargo/standard_libraries.h"

#include <nlohmann/json.hpp>
#include <set>

namespace muster::cargo {

fs::path remembered_standard_libraries(const fs::path& builds, const StringMap& environment) {
  constexpr std::string_view host_label = "host: ";
  const fs::path file = builds / ".rustc_info.json";
  std::error_code absent;
  if (environment.contains("CARGO_CACHE_RUSTC_INFO") || !fs::is_regular_file(file, absent)) return {};
  std::string host;
  std::set<fs::path> roots;
  try {
    const nlohmann::json answers = nlohmann::json::parse(read_file(file)).at("outputs");
    for (const nlohmann::json& answer : answers) {
      for (const std::string& text : split(answer.at("stdout").get<std::string>(), '\n')) {
        const std::string_view line = trim(text);
        if (line.starts_with(host_label)) host = line.substr(host_label.size());
        if (fs::path(line).is_absolute()) roots.emplace(line);
      }
    }
  } catch (const nlohmann::json::exception&) {
    return {};  // Another Cargo may be writing it.
  }
  if (host.empty() || roots.size() != 1) return {};
  fs::path folder = *roots.begin() / "lib" / "rustlib" / host / "lib";
  return fs::is_directory(folder, absent) ? folder : fs::path();
}

}  // namespace muster::cargo
