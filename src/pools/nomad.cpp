// Runs each agent as a Nomad batch job.

#include <fmt/core.h>

#include <cmath>

#include "pools/engine.h"
#include "pools/json_api.h"

namespace muster::pools {
namespace {

using nlohmann::json;

constexpr double megahertz_per_cpu = 1000;

// Nomad's own default is 300 MiB for the whole task, and it kills what takes more.
constexpr std::uint64_t mib_per_slot = 1024;
constexpr std::int64_t time_to_leave_ns = 30'000'000'000;

class Nomad final : public Engine {
 public:
  Nomad(const Settings& settings, std::string prefix) : settings_(settings), prefix_(std::move(prefix)) {}

  void start(const std::string& name, const Strings& command, const std::string& token) override {
    json job = settings_.job_template.empty() ? json() : json::parse(settings_.job_template).at("Job");
    job.update({{"ID", name}, {"Name", name}, {"Type", "batch"}, {"Namespace", settings_.engine_namespace}});
    set_default(job["Datacenters"], {"*"});
    json& group = job["TaskGroups"][0];
    set_default(group["Name"], "agent");
    group["Count"] = 1;
    group["ReschedulePolicy"] = {{"Attempts", 0}, {"Unlimited", false}};

    json& task = group["Tasks"][0];
    task["RestartPolicy"] = {{"Attempts", 0}, {"Mode", "fail"}};  // Its token works once.
    set_default(task["Name"], "agent");
    if (!settings_.nomad_driver.empty()) task["Driver"] = settings_.nomad_driver;
    set_default(task["Driver"], settings_.image.empty() ? "exec" : "docker");
    if (!settings_.image.empty()) task["Config"]["image"] = settings_.image;
    task["Config"]["command"] = command.front();
    task["Config"]["args"] = Strings(command.begin() + 1, command.end());
    task["Env"]["MUSTER_TOKEN"] = token;
    set_default(task["KillTimeout"], time_to_leave_ns);
    json& resources = task["Resources"];
    if (resources["Cores"].is_null()) set_default(resources["CPU"], std::lround(settings_.cpus * megahertz_per_cpu));
    set_default(resources["MemoryMB"],
                settings_.memory_mib > 0 ? settings_.memory_mib : settings_.pool.slots * mib_per_slot);
    api_.text("POST", path("jobs"), {{"Job", job}});
  }

  void stop(const std::string& name) override { api_.text("DELETE", path("job/" + name) + "&purge=true"); }

  Jobs list() override {
    Jobs jobs;
    for (const json& job : api_.get(path("jobs") + "&prefix=" + prefix_))
      jobs[job.at("ID")] = job.at("Status") == "dead" ? JobState::ended : JobState::live;
    return jobs;
  }

  std::string explain(const std::string& name) override {
    const json allocations = api_.get(path("job/" + name + "/allocations"));
    if (!allocations.empty()) return explain_tasks(allocations.front());
    for (const json& evaluation : api_.get(path("job/" + name + "/evaluations"))) {
      for (const json& failure : member(evaluation, "/FailedTGAllocs")) {
        Strings causes;
        for (const auto& item : member(failure, "/ConstraintFiltered").items()) causes.push_back(item.key());
        for (const auto& item : member(failure, "/DimensionExhausted").items())
          causes.push_back(item.key() + " exhausted");
        return "Nomad cannot place it: " + (causes.empty() ? "no node is eligible" : join(causes, ", "));
      }
    }
    return {};
  }

 private:
  std::string path(const std::string& resource) const {
    return fmt::format("/v1/{}?namespace={}", resource, percent_encode(settings_.engine_namespace));
  }

  std::string explain_tasks(const json& allocation) {
    for (const auto& task : member(allocation, "/TaskStates").items()) {
      std::string cause;
      for (const json& event : member(task.value(), "/Events")) {
        const std::string type = text_member(event, "/Type");
        if (type == "Terminated" || contains(type, "Fail"))
          cause = fmt::format("{}: {}", type, text_member(event, "/DisplayMessage"));
      }
      std::string words = printed_by(allocation, task.key());
      if (!cause.empty()) return words.empty() ? cause : fmt::format("{} ({})", cause, words);
      if (!words.empty()) return words;
    }
    return {};
  }

  std::string printed_by(const json& allocation, const std::string& task) {
    try {
      return last_words(api_.text(
          "GET", fmt::format("{}&task={}&type=stderr&origin=end&offset=1000&plain=true",
                             path("client/fs/logs/" + text_member(allocation, "/ID")), percent_encode(task))));
    } catch (const Error&) {
      return {};  // It never started, or the token may not read logs.
    }
  }

  const Settings& settings_;
  std::string prefix_;
  JsonApi api_{settings_};
};

}  // namespace

std::unique_ptr<Engine> nomad_engine(const Settings& settings, const std::string& prefix) {
  return std::make_unique<Nomad>(settings, prefix);
}

}  // namespace muster::pools
