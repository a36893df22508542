#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/error.h"
#include "formats/nesting.h"
#include "load/formats/reading.h"
#include "load/formats/recordings.h"
#include "load/http/url.h"

namespace muster::load {
namespace {

constexpr std::uintmax_t most_har_bytes = std::uintmax_t{512} << 20U;
// A shorter gap is the browser's own work.
constexpr Seconds shortest_thought_s = 0.5;

/// Only differences are used, so the zone does not matter.
Seconds start_of(const nlohmann::json& entry) {
  std::istringstream in(entry.value("startedDateTime", ""));
  std::tm parts{};
  double seconds = 0;
  in >> std::get_time(&parts, "%Y-%m-%dT%H:%M:") >> seconds;
  if (in.fail()) return 0;
  const std::chrono::sys_days day = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  return ((static_cast<double>(day.time_since_epoch().count()) * 24 + parts.tm_hour) * 60 + parts.tm_min) * 60 +
         seconds;
}

Request request_of(const nlohmann::json& entry, Recording& recording) {
  const nlohmann::json& recorded = entry.at("request");
  // Each redirect is an entry of its own.
  Request request{.method = recorded.at("method"), .url = recorded.at("url"), .follow_redirects = false};
  for (const nlohmann::json& header : recorded.value("headers", nlohmann::json::array())) {
    const std::string name = lower(header.at("name").get<std::string>());
    if (name == "cookie")
      add_once(recording.notes, "recorded cookies are left out; each user keeps those that the server sets");
    if (name != "cookie" && name != "host" && name != "if-none-match" && name != "if-modified-since")
      recording.add_header(header.at("name"), header.at("value"), request);
  }
  if (const auto post = recorded.find("postData"); post != recorded.end()) {
    request.content_type = post->value("mimeType", "");
    const std::string text = post->value("text", "");
    for (const nlohmann::json& field :
         text.empty() ? post->value("params", nlohmann::json::array()) : nlohmann::json::array()) {
      if (field.contains("fileName") || contains(request.content_type, "multipart"))
        throw InputError("the recording lacks the content of an upload",
                         "remove that entry, and write the step by hand");
      request.form.push_back(
          {percent_decode(field.at("name").get<std::string>()), percent_decode(field.value("value", ""))});
    }
    if (request.form.empty()) set_recorded_body(text, request);
  }
  if (const std::uint32_t status = entry.at("response").at("status"); status >= 400) request.statuses = {status};
  recording.take_passwords_out(request);
  return request;
}

}  // namespace

LoadPlan read_har(const fs::path& file) {
  Test test{.place = file.string(), .name = file.stem().string()};
  Recording recording;
  Strings& notes = recording.notes;
  std::set<std::string> origins;
  try {
    const nlohmann::json har = nlohmann::json::parse(read_json_text(file, most_har_bytes));
    std::vector<const nlohmann::json*> entries;
    for (const nlohmann::json& entry : har.at("log").at("entries")) entries.push_back(&entry);
    std::ranges::stable_sort(entries, {}, [](const nlohmann::json* entry) { return start_of(*entry); });
    Seconds busy_until = 0;
    for (const nlohmann::json* entry : entries) {
      const std::string text = entry->at("request").at("url");
      const std::optional<Url> url = Url::parse(text);
      if (!url || entry->at("response").at("status") < 200) {
        add_once(notes, "entries that are no answered HTTP request are left out");
        continue;
      }
      if (entry->contains("_fromCache") && entry->at("_fromCache").is_string()) {
        add_once(notes, "entries that the browser took from its cache are left out");
        continue;
      }
      origins.emplace(url->origin);
      const Seconds gap_s = start_of(*entry) - busy_until;
      if (!test.steps.empty() && gap_s >= shortest_thought_s)
        test.steps.push_back({.kind = StepKind::think, .think_s = std::round(gap_s * 10) / 10});
      busy_until = std::max(busy_until, start_of(*entry) + entry->value("time", 0.0) / 1000);
      test.steps.push_back({.place = test.place, .request = request_of(*entry, recording)});
    }
  } catch (const nlohmann::json::exception& error) {
    const bool is_json = dynamic_cast<const nlohmann::json::parse_error*>(&error) == nullptr;
    throw InputError(fmt::format("{} is not a HAR file: {}", file.string(), is_json ? error.what() : "it is not JSON"),
                     "save it from the network panel of a browser");
  }
  if (test.steps.empty())
    throw InputError(file.string() + " holds no request", "record again, with the network panel open");
  if (origins.size() > 1)
    notes.push_back("it sends load to each of " + join({origins.begin(), origins.end()}, ", ") +
                    "; remove those that are not yours");
  LoadPlan plan = plan_for(std::move(test));
  plan.scenarios.front().iterations = 1;
  plan.notes = notes;
  return plan;
}

}  // namespace muster::load
