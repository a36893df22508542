#include "runners/dotnet/protocols/data_collector.h"

#include "platform/system.h"
#include "runners/dotnet/build/runtime.h"
#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {
namespace {

constexpr Seconds longest_collector_silence_s = 1800;
constexpr int collector_protocol = 2;

platform::Command collector_command(const Launch& launch, const std::string& port) {
  const std::string purpose = "a data collector";
  return {.arguments = {find_dotnet(launch.launcher, launch.environment, purpose).string(),
                        find_in_sdk(launch.launcher, launch.environment, "datacollector.dll", purpose).string(),
                        "--port", port, "--parentprocessid", std::to_string(platform::process_id())},
          .directory = launch.directory,
          .environment = launch.environment};
}

}  // namespace

bool DataCollector::Patience::wait(platform::Handles handles, Seconds at_most) {
  return platform::wait_for_any(handles, steady_now() + std::min(at_most, longest_collector_silence_s)) ||
         at_most < longest_collector_silence_s;
}

DataCollector::DataCollector(Launch& launch)
    : connection_(
          launch.launcher, [&](const std::string& port) { return collector_command(launch, port); },
          take_length_prefixed, patience_) {
  send("DataCollection.BeforeTestRunStart",
       {{"SettingsXml", launch.settings_xml}, {"Sources", Json::array({launch.module.file.string()})}});
  const std::optional<Json> started = receive("DataCollection.BeforeTestRunStartResult");
  if (!started || has_failed_) {
    finish();
    throw HostFailure("its coverage collector did not start", remarks());
  }
  for (const auto& [name, value] : field(*started, "EnvironmentVariables").items())
    launch.environment[name] = as_text(value);
  launch.arguments.insert(launch.arguments.end(),
                          {"--datacollectionport", text_field(*started, "DataCollectionEventsPort")});
}

DataCollector::~DataCollector() {
  try {
    finish();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run is already failing for another cause
  }
}

void DataCollector::host_started(int process_id) {
  send("DataCollection.TestHostLaunched", {{"ProcessId", process_id}});
}

Strings DataCollector::finish() {
  Strings files;
  if (std::exchange(is_finished_, true)) return files;
  send("DataCollection.AfterTestRunEnd", false);
  if (const std::optional<Json> ended = receive("DataCollection.AfterTestRunEndResult")) {
    read_attachment_sets(ended->is_array() ? *ended : field(*ended, "AttachmentSets"), files);
  }
  return has_failed_ ? Strings() : files;
}

void DataCollector::send(std::string_view type, const Json& payload) {
  connection_.send(
      with_length_prefix(Json{{"Version", collector_protocol}, {"MessageType", type}, {"Payload", payload}}.dump()));
}

std::optional<Json> DataCollector::receive(std::string_view type) {
  while (const auto bytes = connection_.receive()) {
    const Json message = parse_message(*bytes);
    const Json& payload = field(message, "Payload");
    if (text_field(message, "MessageType") == type) return payload;
    if (text_field(message, "MessageType") != "DataCollection.SendMessage" || field(payload, "Level") == 0) continue;
    remarks_.push_back(text_field(payload, "Message"));
    has_failed_ |= field(payload, "Level") == 2;
  }
  return std::nullopt;
}

}  // namespace muster::dotnet
