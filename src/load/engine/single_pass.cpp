#include "load/engine/single_pass.h"

#include <fmt/core.h>

#include "load/engine/engine.h"
#include "load/model/measures.h"
#include "load/reports/reports.h"
#include "platform/files.h"
#include "platform/secrets.h"
#include "platform/system.h"

namespace muster::load {

bool run_once(LoadPlan plan, const std::vector<Suite>& suites, const std::function<void(const std::string&)>& show) {
  const platform::TemporaryFolder scratch;
  plan.warm_up_s = 0;
  for (Scenario& scenario : plan.scenarios) {
    scenario = {.name = scenario.name,
                .iterations = 1,
                .mix = Mix::sequence,
                .thinks = false,
                .browsers = scenario.browsers,
                .tests = scenario.tests,
                .setup = scenario.setup,
                .teardown = scenario.teardown};
  }
  WorkerJob job{
      .plan = std::move(plan),
      .assignment = {.participants = {{platform::variable("MUSTER_AGENT").value_or(platform::host_name()), "", 1, 1}}},
      .cache = scratch.path().string(),
      .scratch = scratch.path().string()};
  for (const Suite& suite : suites) {
    job.suites.push_back({suite, suite.environment});
    job.suites.back().environment.merge(platform::environment_at_desk());
  }
  std::size_t traces = 0;
  std::size_t failures = 0;
  Engine engine(job, [&](const Trace& trace) {
    ++traces;
    failures += trace.error.empty() ? 0 : 1;
    show(fmt::format("{:>4}  {:>3}  {:>8}  {}{}{}", trace.error.empty() ? "ok" : "FAIL",
                     trace.status > 0 ? std::to_string(trace.status) : "", format_amount("mean", trace.time_s),
                     trace.name, trace.error.empty() ? "" : ": ", trace.error));
    for (const std::string& line : lines_of(trace.detail)) show("        " + line);
  });
  engine.start();
  while (true) {
    for (const News& news : engine.wait(1)) {
      if (!news.failure.empty()) throw Error("this machine could not run the test: " + news.failure);
      if (!news.shortfall.empty()) throw Error(news.shortfall);
      if (!news.ended) continue;
      show(traces == 0 ? "The test made no request."
                       : fmt::format("{}, {} failed", counted(traces, "request"), failures));
      return traces > 0 && failures == 0;
    }
  }
}

}  // namespace muster::load
