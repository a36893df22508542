#include "controller/hooks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "controller/api/json.h"
#include "model/load/plan.h"
#include "net/client.h"
#include "platform/files.h"
#include "platform/process.h"
#include "platform/secrets.h"

namespace muster {
namespace {

constexpr std::size_t longest_quoted_error = 500;
constexpr std::size_t most_waiting_announcements = 1000;

bool listens_to(const Hook& hook, const std::string& event) { return std::ranges::count(hook.events, event) > 0; }

/// A web address often holds a secret, so only its host is named.
std::string label_of(const Hook& hook) {
  return hook.url.empty() ? hook.command.front() : net::Url::parse(hook.url).endpoint.address.text();
}

Json describe_submission(const Plan& plan, const std::string& user) {
  Json suites = Json::array();
  for (const Suite& suite : plan.suites) {
    suites.push_back({{"source", suite.name}, {"runner", suite.runner}, {"require", suite.require}});
  }
  return {{"event", "submitted"},
          {"run",
           {{"project", plan.project},
            {"user", user},
            {"title", plan.title},
            {"priority", plan.priority},
            {"filter", plan.filter},
            {"suites", suites}}}};
}

}  // namespace

Hooks::Hooks(std::vector<Hook> hooks, fs::path folder) : hooks_(std::move(hooks)), folder_(std::move(folder)) {
  for (const Hook& hook : hooks_) label_of(hook);
  if (any()) background_ = std::make_unique<net::Loop>();
}

std::string Hooks::call(const Hook& hook, const std::string& body) const {
  if (!hook.url.empty()) {
    const net::Url url = net::Url::parse(hook.url);
    const net::Response response =
        net::http_client(url.endpoint, {.in_all_s = hook.timeout_s})->send({"POST", url.target, body});
    if (response.status / 100 != 2) throw Error(fmt::format("it answered with HTTP status {}", response.status));
    return response.body;
  }
  const platform::TemporaryFolder scratch;
  const platform::Command command{hook.command, folder_, platform::environment_without_lab_secrets(),
                                  scratch.path() / "in", scratch.path() / "errors"};
  write_file(command.input, body);
  const platform::Completed done = platform::run_to_end(command, hook.timeout_s);
  if (done.timed_out) throw Error("it took over " + format_duration(hook.timeout_s));
  if (!done.status.succeeded()) {
    const std::string errors(trim(read_file_part(command.errors, 0, longest_quoted_error)));
    throw Error("it " + describe(done.status) + (errors.empty() ? "" : ": " + errors));
  }
  return done.output;
}

void Hooks::review(Plan& plan, const std::string& user) const {
  for (const Hook& hook : hooks_) {
    if (!listens_to(hook, "submitted")) continue;
    std::optional<std::string> refusal;
    try {
      const std::string text = call(hook, dump(describe_submission(plan, user)));
      const Json answer = trim(text).empty() ? Json::object() : parse_object(text, {"refuse", "require"});
      if (answer.contains("refuse")) refusal = answer["refuse"].get<std::string>();
      for (const std::string& requirement : answer.value("require", Strings())) {
        static_cast<void>(Requirement(requirement));
        for (Suite& suite : plan.suites) suite.require.push_back(requirement);
        if (plan.load) plan.load->require.push_back(requirement);
      }
    } catch (const std::exception& error) {
      throw InputError(fmt::format("the run was refused because the hook {} failed: {}", label_of(hook), error.what()),
                       "tell the lab's administrator");
    }
    if (refusal) throw InputError("the lab refused the run: " + *refusal);
  }
}

void Hooks::announce(const std::string& event, const RunRecord& run) {
  for (const Hook& hook : hooks_) {
    if (!listens_to(hook, event)) continue;
    if (waiting_ >= most_waiting_announcements) {
      log_warning(fmt::format("hooks are too slow, so {} is not told that run {} {}", label_of(hook), run.id, event));
      continue;
    }
    ++waiting_;
    background_->post([this, &hook, body = dump({{"event", event}, {"run", json_of(run)}})] {
      --waiting_;
      try {
        call(hook, body);
      } catch (const std::exception& error) {
        log_warning(fmt::format("the hook {} failed: {}", label_of(hook), error.what()));
      }
    });
  }
}

}  // namespace muster
