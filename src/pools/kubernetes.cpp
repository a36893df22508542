// Runs each agent as a Kubernetes Job, with its token in a Secret that the Job owns.

#include <fmt/core.h>

#include <cmath>

#include "pools/engine.h"
#include "pools/json_api.h"

namespace muster::pools {
namespace {

using nlohmann::json;

constexpr const char* pool_label = "muster-pool";

// For Jobs that end when there is no controller to delete them.
constexpr int kept_after_finishing_s = 600;

/// It meets the "restricted" Pod Security Standard.
constexpr const char* usual_job = R"({"spec": {"template": {"spec": {
  "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
  "containers": [{
    "name": "agent",
    "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}
  }]
}}}})";

std::string explain_pod(const json& pod) {
  const auto described = [](const json& state) {
    const std::string message = last_words(text_member(state, "/message"));
    return text_member(state, "/reason") + (message.empty() ? "" : ": " + message);
  };
  if (member(pod, "/status/reason").is_string()) return described(pod["status"]);
  for (const char* list : {"/status/initContainerStatuses", "/status/containerStatuses"}) {
    for (const json& container : member(pod, list)) {
      const json& waiting = member(container, "/state/waiting");
      const json& ended = member(container, "/state/terminated");
      if (member(waiting, "/message").is_string()) return described(waiting);
      if (!ended.is_null() && member(ended, "/exitCode") != 0)
        return fmt::format("exit code {}, {}", member(ended, "/exitCode").dump(), described(ended));
    }
  }
  for (const json& condition : member(pod, "/status/conditions")) {
    if (condition.at("type") == "PodScheduled" && condition.at("status") == "False") return described(condition);
  }
  return {};
}

class Kubernetes final : public Engine {
 public:
  Kubernetes(const Settings& settings, const std::string& prefix)
      : settings_(settings),
        label_(prefix.substr(0, prefix.find_last_not_of('-') + 1)),
        core_("/api/v1/namespaces/" + percent_encode(settings.engine_namespace)),
        jobs_("/apis/batch/v1/namespaces/" + percent_encode(settings.engine_namespace) + "/jobs") {}

  void start(const std::string& name, const Strings& command, const std::string& token) override {
    const json made = json::parse(api_.text("POST", jobs_, job_for(name, command)));
    const json owner{
        {"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", name}, {"uid", member(made, "/metadata/uid")}};
    api_.text("POST", core_ + "/secrets",
              {{"metadata", {{"name", name}, {"ownerReferences", json::array({owner})}}},
               {"immutable", true},
               {"stringData", {{"token", token}}}});
  }

  void stop(const std::string& name) override {
    api_.text("DELETE", fmt::format("{}/{}?propagationPolicy=Background", jobs_, name));
  }

  Jobs list() override {
    Jobs jobs;
    const json listed = api_.get(fmt::format("{}?labelSelector={}%3D{}", jobs_, pool_label, label_));
    for (const json& job : member(listed, "/items")) {
      bool ended = false;
      for (const json& condition : member(job, "/status/conditions"))
        ended |= (condition.at("type") == "Complete" || condition.at("type") == "Failed") &&
                 condition.at("status") == "True";
      jobs[text_member(job, "/metadata/name")] = ended ? JobState::ended : JobState::live;
    }
    return jobs;
  }

  std::string explain(const std::string& name) override {
    const json pods = api_.get(fmt::format("{}/pods?labelSelector=job-name%3D{}", core_, name));
    if (const json& pod = member(pods, "/items/0"); !pod.is_null()) return explain_pod(pod);
    // A pod that a quota or a policy refuses leaves nothing but an event.
    const json events =
        api_.get(fmt::format("{}/events?fieldSelector=involvedObject.name%3D{},type%3DWarning", core_, name));
    return text_member(events, "/items/0/message");
  }

 private:
  json job_for(const std::string& name, const Strings& command) const {
    json job = json::parse(settings_.job_template.empty() ? usual_job : settings_.job_template);
    job.update({{"apiVersion", "batch/v1"}, {"kind", "Job"}});
    job["metadata"].update({{"name", name}, {"namespace", settings_.engine_namespace}});
    json& spec = job["spec"];
    for (json* metadata : {&job["metadata"], &spec["template"]["metadata"]}) {
      (*metadata)["labels"][pool_label] = label_;
      set_default((*metadata)["labels"]["app.kubernetes.io/name"], "muster-agent");
    }
    spec.update({{"backoffLimit", 0}, {"completions", 1}, {"parallelism", 1}});  // Its token works once.
    set_default(spec["ttlSecondsAfterFinished"], kept_after_finishing_s);

    json& pod = spec["template"]["spec"];
    pod["restartPolicy"] = "Never";
    set_default(pod["automountServiceAccountToken"], false);
    set_default(pod["enableServiceLinks"], false);
    json& container = pod["containers"][0];
    if (!settings_.image.empty()) container["image"] = settings_.image;
    container["command"] = command;
    container.erase("args");
    container["env"].push_back(
        {{"name", "MUSTER_TOKEN"}, {"valueFrom", {{"secretKeyRef", {{"name", name}, {"key", "token"}}}}}});
    set_default(container["terminationMessagePolicy"], "FallbackToLogsOnError");
    json& resources = container["resources"];
    set_default(resources["requests"]["cpu"], fmt::format("{}m", std::lround(settings_.cpus * 1000)));
    if (settings_.memory_mib > 0) set_default(resources["limits"]["memory"], fmt::format("{}Mi", settings_.memory_mib));
    return job;
  }

  const Settings& settings_;
  std::string label_;
  std::string core_;
  std::string jobs_;
  JsonApi api_{settings_};
};

}  // namespace

std::unique_ptr<Engine> kubernetes_engine(const Settings& settings, const std::string& prefix) {
  return std::make_unique<Kubernetes>(settings, prefix);
}

}  // namespace muster::pools
