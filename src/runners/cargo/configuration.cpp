#include "runners/cargo/configuration.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/error.h"
#include "formats/toml_table.h"

namespace muster::cargo {
namespace {

constexpr const char* runner_refusal = "Muster starts Cargo's test programs itself, and cannot use a `runner`";
constexpr const char* runner_remedy = "run `cargo test` itself as a [[test]]";

/// The one that takes precedence comes first.
std::vector<fs::path> configuration_files(const fs::path& folder, const StringMap& environment) {
  std::vector<fs::path> homes;
  for (fs::path at = folder;; at = at.parent_path()) {
    homes.push_back(at / ".cargo");
    if (at == at.parent_path()) break;
  }
  if (environment.contains("CARGO_HOME")) {
    homes.emplace_back(environment.at("CARGO_HOME"));
  } else if (const auto home = environment.find(environment.contains("HOME") ? "HOME" : "USERPROFILE");
             home != environment.end()) {
    homes.push_back(fs::path(home->second) / ".cargo");
  }
  std::vector<fs::path> files;
  std::error_code unreadable;
  for (const fs::path& home : homes) {
    const fs::path file = home / (fs::is_regular_file(home / "config", unreadable) ? "config" : "config.toml");
    if (fs::is_regular_file(file, unreadable)) files.push_back(file);
  }
  return files;
}

void refuse_runners(const TomlTable& configuration, const Strings& triples) {
  const std::optional<TomlTable> targets = configuration.table("target");
  for (const std::string& key : targets ? targets->keys() : Strings()) {
    const bool may_apply = std::ranges::count(triples, key) > 0 ||
                           (key.starts_with("cfg(") && !contains(key, "wasm") && !contains(key, "\"none\""));
    const std::optional<TomlTable> target = may_apply ? targets->table(key) : std::nullopt;
    if (target && target->has("runner")) target->fail("runner", runner_refusal, runner_remedy);
  }
}

}  // namespace

StringMap configured_variables(const fs::path& folder, const StringMap& environment, const Strings& triples) {
  for (const std::string& triple : triples) {
    if (environment.contains(fmt::format("CARGO_TARGET_{}_RUNNER", upper(replace_all(triple, "-", "_")))))
      throw InputError(runner_refusal, runner_remedy);
  }
  StringMap variables;
  std::set<std::string> seen;
  for (const fs::path& file : configuration_files(folder, environment)) {
    const TomlTable configuration = TomlTable::load(file);
    refuse_runners(configuration, triples);
    const std::optional<TomlTable> table = configuration.table("env");
    for (const std::string& name : table ? table->keys() : Strings()) {
      if (!seen.insert(name).second) continue;
      const auto entry = table->names_or_tables(name).at(0);
      const auto* details = std::get_if<TomlTable>(&entry);
      std::string value = details != nullptr ? details->text("value").value_or("") : std::get<std::string>(entry);
      if (details != nullptr && details->flag("relative") == true)
        value = (file.parent_path().parent_path() / value).string();
      if (!environment.contains(name) || (details != nullptr && details->flag("force") == true))
        variables[name] = std::move(value);
    }
  }
  return variables;
}

}  // namespace muster::cargo
