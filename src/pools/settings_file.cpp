#include "pools/settings_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "files/eviction.h"
#include "formats/nesting.h"
#include "platform/system.h"

namespace muster::pools {
namespace {

// With the lab's and the agent's marks, a job's name stays within the 63 characters of a Kubernetes label.
constexpr std::size_t longest_pool_name = 30;
constexpr std::int32_t most_agents = 10'000;
constexpr std::int32_t most_slots_each = 4096;
constexpr std::uintmax_t largest_template = std::uintmax_t{1} << 20U;
constexpr const char* service_account = "/var/run/secrets/kubernetes.io/serviceaccount/";

Strings keys_for(const TomlTable& table, const std::string& engine) {
  const Strings engines{"nomad", "kubernetes", "slurm", "external"};
  if (std::ranges::count(engines, engine) == 0)
    table.fail("engine", "there is no engine " + engine, suggestion(engine, engines));
  Strings keys{"name", "engine", "attributes",    "only_for", "slots",
               "min",  "max",    "finish_within", "idle",     "start_timeout"};
  if (engine != "external") keys.insert(keys.end(), {"command", "controller", "cpus", "memory"});
  if (engine == "nomad" || engine == "kubernetes")
    keys.insert(keys.end(),
                {"url", "token_file", "ca_file", "cert_file", "key_file", "namespace", "image", "template"});
  if (engine == "nomad") keys.emplace_back("driver");
  if (engine == "slurm") keys.emplace_back("sbatch");
  return keys;
}

Seconds positive_duration(const TomlTable& table, const std::string& key, Seconds otherwise) {
  const Seconds duration = table.duration(key).value_or(otherwise);
  if (duration <= 0) table.fail(key, key + " must be over 0");
  return duration;
}

AgentPool read_terms(const TomlTable& table) {
  AgentPool pool{.name = table.text("name").value_or("")};
  if (pool.name.empty() || pool.name.size() > longest_pool_name || pool.name.starts_with('-') ||
      pool.name.ends_with('-') ||
      pool.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    table.fail("name", fmt::format("\"{}\" cannot be a pool's name", pool.name),
               fmt::format("use up to {} lower-case letters and digits, with dashes between them", longest_pool_name));
  }
  for (const std::string& assignment : table.texts("attributes"))
    table.at("attributes", [&] { add_attribute(pool.attributes, assignment); });
  for (const char* own : {"name", "pool"}) {
    if (pool.attributes.contains(own)) table.fail("attributes", fmt::format("Muster sets the attribute {}", own));
  }
  add_attribute(pool.attributes, "agent-type=cloud");
  add_attribute(pool.attributes, "pool=" + pool.name);
  for (const std::string& name : table.texts("only_for")) {
    if (!pool.attributes.contains(pool.only_for.emplace_back(lower(name))))
      table.fail("only_for", fmt::format("the pool has no attribute named \"{}\"", name), "add it to attributes");
  }
  pool.slots = static_cast<std::uint32_t>(table.integer("slots", 1, most_slots_each).value_or(1));
  const std::int32_t maximum = table.integer("max", 1, most_agents).value_or(1);
  pool.maximum = static_cast<std::uint32_t>(maximum);
  pool.minimum = static_cast<std::uint32_t>(table.integer("min", 0, maximum).value_or(0));
  pool.finish_within_s = positive_duration(table, "finish_within", pool.finish_within_s);
  return pool;
}

std::string existing_file(const TomlTable& table, const std::string& key, const fs::path& folder) {
  const std::optional<std::string> given = table.text(key);
  if (!given) return {};
  const fs::path file = fs::absolute(folder / *given);
  if (!fs::is_regular_file(file)) table.fail(key, "there is no file " + file.string());
  return file.string();
}

void read_api(const TomlTable& table, const fs::path& folder, Settings& settings) {
  const std::optional<std::string> cluster = platform::variable("KUBERNETES_SERVICE_HOST");
  const bool is_inside = settings.engine == "kubernetes" && !table.has("url") && cluster;
  net::Endpoint& endpoint = settings.api.endpoint;
  if (is_inside) {
    const std::string port = platform::variable("KUBERNETES_SERVICE_PORT").value_or("443");
    endpoint.address = {*cluster, net::Address::parse(":" + port, 0).port};
  } else {
    table.require("url");
    table.at("url", [&] { settings.api = net::Url::parse(table.text("url").value_or("")); });
  }
  settings.token_file = existing_file(table, "token_file", folder);
  endpoint.ca_file = existing_file(table, "ca_file", folder);
  endpoint.certificate_file = existing_file(table, "cert_file", folder);
  endpoint.key_file = existing_file(table, "key_file", folder);
  if (table.has("cert_file")) table.require("key_file");
  if (table.has("key_file")) table.require("cert_file");
  if (!endpoint.tls && (table.has("ca_file") || table.has("cert_file")))
    table.fail("url", "certificates need a url that starts with https://");
  if (is_inside && settings.token_file.empty()) settings.token_file = std::string(service_account) + "token";
  if (is_inside && endpoint.ca_file.empty()) endpoint.ca_file = std::string(service_account) + "ca.crt";
  settings.engine_namespace = table.text("namespace").value_or("default");
}

void read_job(const TomlTable& table, const fs::path& folder, Settings& settings) {
  settings.image = table.text("image").value_or("");
  settings.nomad_driver = table.text("driver").value_or("");
  const bool is_nomad = settings.engine == "nomad";
  const std::string file = existing_file(table, "template", folder);
  if (file.empty()) {
    if (!is_nomad) table.require("image");
    return;
  }
  table.at("template", [&] { settings.job_template = read_json_text(file, largest_template); });
  const nlohmann::json::json_pointer agent(is_nomad ? "/Job/TaskGroups/0/Tasks/0" : "/spec/template/spec/containers/0");
  const auto job = nlohmann::json::parse(settings.job_template, nullptr, false);
  if (!job.contains(agent) || !job[agent].is_object()) {
    table.fail("template", fmt::format("{} is not a job in JSON with a {}", file, is_nomad ? "task" : "container"),
               is_nomad ? "make it with `nomad job run -output FILE`"
                        : "make it with `kubectl create -f FILE --dry-run=client -o json`");
  }
}

Settings read_pool(const TomlTable& table, const fs::path& folder) {
  for (const char* key : {"name", "engine"}) table.require(key);
  Settings settings{.engine = table.text("engine").value_or("")};
  table.allow(keys_for(table, settings.engine));
  table.require("max");
  settings.pool = read_terms(table);
  settings.idle_s = positive_duration(table, "idle", settings.idle_s);
  settings.start_timeout_s = positive_duration(table, "start_timeout", settings.start_timeout_s);
  settings.controller = table.text("controller").value_or("");
  table.at("controller", [&] { net::parse_addresses(settings.controller, 0); });
  if (table.has("command")) settings.command = table.texts("command");
  if (settings.command.size() < 2) {
    table.fail("command", "a pool's command is a list of the program and its arguments",
               R"(write ["/opt/muster/bin/muster", "agent"])");
  }
  settings.cpus = table.number("cpus", 0.01, most_slots_each).value_or(settings.pool.slots);
  if (const std::optional<std::string> memory = table.text("memory")) {
    table.at("memory", [&] { settings.memory_mib = parse_size(*memory) >> 20U; });
    if (settings.memory_mib == 0) table.fail("memory", "memory must be at least 1MiB", "write a size such as \"4GiB\"");
  }
  settings.sbatch_options = table.texts("sbatch");
  if (settings.engine == "nomad" || settings.engine == "kubernetes") {
    read_api(table, folder, settings);
    read_job(table, folder, settings);
  }
  return settings;
}

}  // namespace

std::vector<Settings> read_pools(const TomlTable& file, const fs::path& folder) {
  std::vector<Settings> all;
  for (const TomlTable& table : file.tables("pool")) {
    Settings settings = read_pool(table, folder);
    if (std::ranges::any_of(all, [&](const Settings& other) { return other.pool.name == settings.pool.name; }))
      table.fail("name", "there is already a pool " + settings.pool.name);
    all.push_back(std::move(settings));
  }
  return all;
}

}  // namespace muster::pools
