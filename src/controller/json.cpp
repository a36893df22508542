#include "controller/json.h"

#include <algorithm>

#include "base/error.h"

namespace muster {
namespace {

constexpr std::size_t most_json_bytes = std::size_t{64} * 1024;

std::string_view state_of(const RunRecord& run) {
  if (!run.exit_code) return "running";
  switch (static_cast<ExitCode>(*run.exit_code)) {
    case ExitCode::passed:
      return "passed";
    case ExitCode::failed:
      return "failed";
    case ExitCode::no_tests:
      return "empty";
    case ExitCode::cancelled:
      return "cancelled";
    default:
      return "incomplete";
  }
}

}  // namespace

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json parse_object(const std::string& text, const Strings& known) {
  if (text.size() > most_json_bytes) throw InputError("the JSON is over the limit of 64 KiB");
  Json value = Json::parse(text, nullptr, false);
  if (!value.is_object()) throw InputError("expected a JSON object");
  for (const auto& item : value.items()) {
    if (std::ranges::count(known, item.key()) == 0) {
      throw InputError("unknown key \"" + item.key() + "\"", suggestion(item.key(), known));
    }
  }
  return value;
}

Json json_of(const RunRecord& run) {
  return {{"id", run.id},
          {"project", run.project},
          {"user", run.user},
          {"title", run.title},
          {"created_at", format_timestamp(run.created_at)},
          {"state", state_of(run)},
          {"exit_code", run.exit_code ? Json(*run.exit_code) : Json()},
          {"duration_s", run.duration_s},
          {"tests", run.tests},
          {"settled", run.settled},
          {"failures", run.failures}};
}

Json json_of(const Member& agent) {
  Json attributes = Json::object();
  for (const auto& [name, values] : agent.profile.attributes) attributes[name] = values;
  return {{"name", agent.profile.name},   {"state", agent.state()},         {"weight", agent.profile.weight},
          {"slots", agent.profile.slots}, {"busy_slots", agent.used_slots}, {"speed", 1 / agent.slowness},
          {"attributes", attributes}};
}

Json json_of(const TokenRecord& token) {
  return {{"id", token.id},           {"role", name_of(token.role)},
          {"name", token.name},       {"project", token.project},
          {"revoked", token.revoked}, {"created_at", format_timestamp(token.created_at)}};
}

}  // namespace muster
