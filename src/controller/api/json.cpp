#include "controller/api/json.h"

#include <algorithm>

#include "base/error.h"
#include "controller/pools.h"
#include "reports/run_log.h"

namespace muster {
namespace {

constexpr std::size_t most_json_bytes = std::size_t{64} * 1024;
constexpr int deepest_json = 16;

}  // namespace

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json parse_object(const std::string& text, const Strings& known) {
  if (text.size() > most_json_bytes) throw InputError("the JSON is over the limit of 64 KiB");
  const auto check_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > deepest_json) throw InputError("the JSON is over the limit of 16 levels of nesting");
    return true;
  };
  Json value = Json::parse(text, check_depth, false);
  if (!value.is_object()) throw InputError("expected a JSON object");
  for (const auto& item : value.items()) {
    if (std::ranges::count(known, item.key()) == 0) {
      throw InputError("unknown key \"" + item.key() + "\"", suggestion(item.key(), known));
    }
  }
  return value;
}

Json json_of(const RunRecord& run) { return Json::parse(summary_json(run, nullptr)); }

Json json_of(const AgentState& agent) {
  Json attributes = Json::object();
  for (const auto& [name, values] : agent.profile.attributes) attributes[name] = values;
  return {{"name", agent.profile.name},       {"state", agent.state()},
          {"weight", agent.profile.weight},   {"slots", agent.profile.slots},
          {"busy_slots", agent.busy_slots()}, {"speed", 1 / agent.slowness},
          {"offline", agent.profile.offline}, {"paused_because", agent.connected ? agent.paused_because : ""},
          {"running", Json::array()},         {"attributes", attributes}};
}

Json json_of(const PoolStatus& status) {
  const AgentPool& pool = status.pool;
  return {{"name", pool.name},
          {"engine", status.engine},
          {"state", status.state()},
          {"reason", pool.reason},
          {"failures", status.counts.failures},
          {"min", pool.minimum},
          {"max", pool.maximum},
          {"desired", status.counts.desired},
          {"starting", status.counts.starting},
          {"agents", status.counts.agents},
          {"slots", pool.slots},
          {"attributes", pool.attributes}};
}

Json json_of(const TokenRecord& token) {
  return {{"id", token.id},           {"role", name_of(token.role)},
          {"name", token.name},       {"project", token.project},
          {"revoked", token.revoked}, {"created_at", format_timestamp(token.created_at)}};
}

}  // namespace muster
