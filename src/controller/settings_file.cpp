#include "controller/settings_file.h"

#include <algorithm>

#include "files/eviction.h"
#include "formats/toml_table.h"
#include "platform/system.h"
#include "pools/settings_file.h"

namespace muster {
namespace {

constexpr const char* file_name = "controller.toml";
constexpr std::uint16_t https_port = 443;
constexpr std::int32_t most_of_a_count = 1'000'000'000;

Hook read_hook(const TomlTable& table) {
  table.allow({"on", "command", "url", "timeout"});
  table.require("on");
  Hook hook{table.texts("on"), table.texts("command"), table.text("url").value_or("")};
  hook.timeout_s = table.duration("timeout").value_or(hook.timeout_s);
  const Strings events{"submitted", "started", "completed"};
  for (const std::string& event : hook.events) {
    if (std::ranges::count(events, event) == 0)
      table.fail("on", "there is no event " + event, suggestion(event, events));
  }
  if (hook.command.empty() == hook.url.empty()) table.fail("url", "a hook needs either a command or a url");
  if (hook.timeout_s <= 0 || hook.timeout_s > 30)
    table.fail("timeout", "a hook's timeout must be over 0 and at most 30s");
  return hook;
}

void read_size(const TomlTable& table, const std::string& key, std::uint64_t& bytes) {
  if (const std::optional<std::string> text = table.text(key)) table.at(key, [&] { bytes = parse_size(*text); });
}

void read_age(const TomlTable& table, const std::string& key, Seconds& age_s) {
  if (!table.has(key)) return;
  age_s = table.text(key) == "forever" ? never : table.duration(key).value_or(0);
  // Elsewhere 0 means no limit, and here it would remove everything.
  if (age_s <= 0) table.fail(key, key + " must be over 0", "write a time such as \"30d\", or \"forever\"");
}

template <class Count>
void read_count(const TomlTable& table, const std::string& key, Count& count) {
  if (const std::optional<std::int32_t> given = table.integer(key, 1, most_of_a_count))
    count = static_cast<Count>(*given);
}

void read_leases(const TomlTable& file, LeaseTimes& times) {
  const std::optional<TomlTable> table = file.table("leases");
  if (!table) return;
  table->allow({"time"});
  times.locked_lease_s = table->duration("time").value_or(times.locked_lease_s);
  if (times.locked_lease_s < 3 * heartbeat_s || times.locked_lease_s > 600)
    table->fail("time", "a lease lasts between 3s and 10m");
}

void read_retention(const TomlTable& file, Retention& retention) {
  const std::optional<TomlTable> table = file.table("retention");
  if (!table) return;
  table->allow({"runs", "run_count", "artifacts", "artifacts_size", "output_size", "shipped_size"});
  read_age(*table, "runs", retention.runs_s);
  read_count(*table, "run_count", retention.most_runs);
  read_age(*table, "artifacts", retention.artifacts_s);
  read_size(*table, "artifacts_size", retention.artifact_bytes);
  read_size(*table, "output_size", retention.output_bytes);
  read_size(*table, "shipped_size", retention.shipped_bytes);
}

}  // namespace

fs::path controller_folder(const std::string& given) {
  return given.empty() ? platform::muster_home() / "controller" : fs::path(given);
}

std::string database_url(const std::string& given) {
  return given.empty() ? platform::variable("MUSTER_DATABASE").value_or("") : given;
}

ControllerSettings read_controller_file(const fs::path& data_folder) {
  ControllerSettings settings;
  if (!fs::exists(data_folder / file_name)) return settings;
  const TomlTable file = TomlTable::load(data_folder / file_name);
  file.allow({"hook", "retention", "limits", "leases", "pool", "proxy"});
  settings.pools = pools::read_pools(file, data_folder);
  for (const TomlTable& table : file.tables("hook")) settings.hooks.push_back(read_hook(table));
  read_retention(file, settings.retention);
  read_leases(file, settings.lease_times);
  if (const std::optional<TomlTable> proxy = file.table("proxy")) {
    proxy->allow({"address"});
    proxy->require("address");
    proxy->at("address", [&] {
      settings.proxy = net::Address::parse(proxy->text("address").value_or(""), https_port);
      if (settings.proxy->host.empty()) throw InputError("the proxy's address needs a host");
    });
  }
  if (const std::optional<TomlTable> limits = file.table("limits")) {
    limits->allow({"anonymous_connections", "connections_per_token"});
    read_count(*limits, "anonymous_connections", settings.connections.anonymous);
    read_count(*limits, "connections_per_token", settings.connections.per_token);
  }
  return settings;
}

Retention read_local_retention(const fs::path& data_folder) {
  Retention retention = local_retention;
  if (!fs::exists(data_folder / file_name)) return retention;
  const TomlTable file = TomlTable::load(data_folder / file_name);
  file.allow({"retention"});
  read_retention(file, retention);
  return retention;
}

}  // namespace muster
