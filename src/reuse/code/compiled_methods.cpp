#include "reuse/code/compiled_methods.h"

#include "platform/files.h"

namespace muster::reuse {

void CompiledMethods::ask_for(StringMap& environment, const fs::path& folder) {
  fs::create_directories(folder);
  environment["DOTNET_PerfMapEnabled"] = "3";
  environment["DOTNET_PerfMapJitDumpPath"] = folder.string();
}

std::size_t CompiledMethods::take_from(const fs::path& folder) {
  std::size_t lists = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with("perf-")) continue;
    ++lists;
    for (const std::string& line : split(read_file(entry.path()), '\n')) add(line);
  }
  platform::remove_tree(folder);
  return lists;
}

// A line is like "7F3A 5c instance void [Shop] Shop.Cart`1[System.Int32]::Add(!0)[MinOptJitted]".
void CompiledMethods::add(std::string_view line) {
  const std::size_t colons = line.find("::");
  const std::size_t closing = line.substr(0, colons).rfind("] ");
  const std::size_t opening = line.substr(0, closing).rfind('[');
  if (colons == std::string_view::npos || closing == std::string_view::npos || opening == std::string_view::npos)
    return;
  const std::string_view type = line.substr(closing + 2, colons - closing - 2);
  const std::string_view method = line.substr(colons, line.find('(', colons) - colons);
  methods_[std::string(line.substr(opening + 1, closing - opening - 1))].insert(
      std::string(type.substr(0, type.find('['))).append(method));
}

std::optional<std::set<std::string>> CompiledMethods::parts_of(const Outline& outline) const {
  if (outline.assembly.empty()) return std::nullopt;
  std::set<std::string> parts;
  const auto listed = methods_.find(outline.assembly);
  if (listed == methods_.end()) return parts;
  for (const std::string& method : listed->second) {
    // The runtime makes some methods itself, and writes commas in a type's name with a backslash.
    if (method.starts_with("dynamicClass::") || contains(method, "::IL_STUB_")) continue;
    const std::string part = replace_all(method, "\\", "");
    if (!outline.parts.contains(part)) return std::nullopt;
    parts.insert(part);
  }
  return parts;
}

}  // namespace muster::reuse
