#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "pools/engine.h"
#include "pools/survey.h"

namespace muster::pools {

/// What to do next. A job goes by its agent's name here.
struct Steps {
  std::uint32_t start = 0;
  Strings dismiss;  ///< Agents to be told to leave.
  Strings forget;   ///< Agents to take off the roster.
  Strings stop;     ///< Jobs.
};

struct Counts {
  std::uint32_t desired = 0;
  std::uint32_t starting = 0;
  std::uint32_t agents = 0;
  std::uint32_t failures = 0;  ///< In a row.
};

/// Decides how to bring one pool to its desired size. It does no I/O, reads no clock and needs nothing stored: after a
/// restart, a job with an enrolled agent is in use and any other is an orphan.
class Reconciler {
 public:
  explicit Reconciler(const Settings& settings) : settings_(settings), pool_(settings.pool) {}

  bool is_listing_due(Seconds now) const;

  /// Returns the jobs that the engine should now explain.
  Strings listed(Jobs jobs, Seconds now);
  void listing_failed(const std::string& reason, Seconds now);
  void explained(const std::string& name, const std::string& reason);

  Steps decide(const Survey& survey, Seconds now);
  void started(const std::string& name, Seconds now);
  void start_failed(const std::string& reason, Seconds now);

  /// Whether this agent was started and has yet to connect, which is for how long its token works.
  bool awaits(const std::string& name) const { return starting_.contains(name); }

  /// With its health filled in.
  const AgentPool& pool() const { return pool_; }
  const Counts& counts() const { return counts_; }

 private:
  struct Start {
    Seconds asked_at = 0;
    std::string reason;
  };

  struct Known {
    Seconds since = 0;
    Seconds idle_since = 0;
    std::uint64_t leases_held = 0;
    bool has_connected = false;
    bool dismissed = false;
  };

  bool has_ended(const std::string& name) const;
  void fail(const std::string& reason, Seconds now);
  void time_out(const std::string& reason, Seconds now);
  void recover();
  void observe(const Survey& survey, Seconds now);
  void review_starts(Steps& steps, Seconds now);
  void review_agents(const Survey& survey, Steps& steps, Seconds now);
  void resize(const Survey& survey, Steps& steps, Seconds now);
  void await_outsiders(Seconds now);
  void clear_jobs(Steps& steps, Seconds now);

  const Settings& settings_;
  AgentPool pool_;
  Counts counts_;
  Jobs jobs_;
  std::map<std::string, Start> starting_;
  std::map<std::string, Known> known_;
  std::map<std::string, Seconds> spared_until_;  ///< Jobs that are ending by themselves, or have been told to.
  std::set<std::string> cleared_;                ///< Ended jobs that the engine has been told to remove.
  std::string failure_;
  Seconds listed_at_ = -never;
  Seconds changed_at_ = -never;
  Seconds retry_at_ = -never;
  std::optional<Seconds> short_since_;  ///< From when an external pool has lacked agents, and none has joined.
  bool can_list_ = false;
  bool listing_has_failed_ = false;
};

}  // namespace muster::pools
