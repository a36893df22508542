#include "runners/ctest/project/script_variables.h"

#include <fmt/core.h>

#include <set>

#include "runners/ctest/project/build_folder.h"

namespace muster::ctest {
namespace {

bool mentions_environment(const fs::path& script, std::set<fs::path>& seen) {
  std::error_code unreadable;
  if (!fs::is_regular_file(script, unreadable) || !seen.insert(script.lexically_normal()).second) return false;
  const std::string text = read_file(script);
  if (contains(text, "(ENV{")) return true;
  for (const std::string_view call : {"subdirs(\"", "include(\""}) {
    for (std::size_t at = text.find(call); at != std::string::npos; at = text.find(call, at)) {
      at += call.size();
      const fs::path named = script.parent_path() / text.substr(at, text.find('"', at) - at);
      if (mentions_environment(call.starts_with("subdirs") ? named / test_script : named, seen)) return true;
    }
  }
  return false;
}

StringMap variables_in(const fs::path& file) {
  StringMap variables;
  for (const std::string& line : split(replace_all(read_file(file), "\r\n", "\n"), '\n')) {
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos) variables[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return variables;
}

}  // namespace

bool scripts_may_set_variables(const fs::path& folder) {
  std::set<fs::path> seen;
  return mentions_environment(folder / "CTestCustom.cmake", seen) || mentions_environment(folder / test_script, seen);
}

platform::Command variables_command(platform::Command listing, const fs::path& scratch) {
  const fs::path ctest = listing.arguments.front();
  const auto print_to = [&](const char* name) {
    return fmt::format("execute_process(COMMAND [=[{}]=] -E environment OUTPUT_FILE [=[{}]=])\n",
                       (ctest.parent_path() / "cmake").generic_string(), (scratch / name).generic_string());
  };
  write_file(scratch / test_script,
             fmt::format("{0}include([=[{1}/CTestCustom.cmake]=] OPTIONAL)\nsubdirs([=[{1}]=])\n{2}",
                         print_to("before"), listing.directory.generic_string(), print_to("after")));
  listing.directory = scratch;
  return listing;
}

Strings changed_variables(const fs::path& scratch) {
  StringMap before = variables_in(scratch / "before");
  Strings changes;
  for (const auto& [name, value] : variables_in(scratch / "after")) {
    const auto old = before.extract(name);
    if (!old || old.mapped() != value) changes.push_back(fmt::format("{}={}", name, value));
  }
  for (const auto& [name, value] : before) changes.push_back(name);
  return changes;
}

}  // namespace muster::ctest
