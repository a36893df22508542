#pragma once

#include <memory>
#include <set>
#include <string>

#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {

/// Keeps a slot's host alive between batches, which saves about half a second each. That is allowed only where one
/// process that serves several requests does just what it would do for one: nothing is set up for the whole assembly,
/// and no class comes twice.
class WarmHost {
 public:
  explicit WarmHost(const SuiteSetup& setup);

  bool is_allowed() const { return allowed_; }

  /// The waiting host, to run `units` for `job`. Null if a new host is needed.
  std::unique_ptr<HostSession> take(const Strings& units, Job& job);

  void keep(std::unique_ptr<HostSession> session) { session_ = std::move(session); }

  /// Ends the waiting host, if there is one.
  void dismiss(Job& job);

 private:
  const TestModule& module_;
  bool allowed_;
  std::unique_ptr<HostSession> session_;
  std::set<std::string> served_;
};

}  // namespace muster::dotnet
