#include "runners/dotnet/warm_host.h"

#include <algorithm>

#include "runners/dotnet/host_ending.h"

namespace muster::dotnet {
namespace {

bool repeats_mstest_set_up(const std::string& attribute) {
  return contains(attribute, ".AssemblyInitialize") || contains(attribute, ".AssemblyCleanup") ||
         contains(attribute, ".AssemblyFixture") || contains(attribute, ".DeploymentItem");
}

/// In xUnit v2 only an attribute on the assembly can bring in set-up for all of it.
bool may_extend_xunit(const Attribute& attribute) { return !attribute.type.name.starts_with("System."); }

// NUnit loads the assembly anew for each request, and the testing platform promises to serve only one.
bool can_serve_again(const TestModule& module) {
  const Assembly& assembly = module.assembly;
  if (module.protocol != Protocol::vstest || module.adapters.size() != 1) return false;
  if (module.framework == TestFramework::mstest) {
    return std::ranges::none_of(assembly.attributes_used, repeats_mstest_set_up);
  }
  return assembly.references.contains("xunit.core") && std::ranges::none_of(assembly.attributes, may_extend_xunit);
}

}  // namespace

WarmHost::WarmHost(const SuiteSetup& setup)
    : module_(setup.module), allowed_(setup.spread && can_serve_again(setup.module)) {}

std::unique_ptr<HostSession> WarmHost::take(const Strings& units, Job& job) {
  if (std::ranges::any_of(units, [&](const std::string& unit) { return served_.contains(unit); })) dismiss(job);
  if (session_) {
    session_->connection().serve(job);
  } else {
    served_.clear();
  }
  served_.insert(units.begin(), units.end());
  return std::move(session_);
}

void WarmHost::dismiss(Job& job) {
  const std::unique_ptr<HostSession> session = std::move(session_);
  if (!session) return;
  session->connection().serve(job);
  HostEnding ending{.remarks = {.greeted = true, .completed = true}};
  end_host(*session, module_, ending);
  report_bad_exit(job, ending);
}

}  // namespace muster::dotnet
