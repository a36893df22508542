#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>
#include "scheduling/fleet/lab_state.h"

namespace muster {

/// The controller's side of each agent's session: who is there, what has been heard from it, and when it counts as
/// lost.
class AgentSessions {
 public:
  struct Expiry {
    AgentId agent = 0;
    Loss loss = Loss::silent;
    bool is_final = false;  ///< Otherwise it may still be running the tests that hold locks.
  };

  explicit AgentSessions(LabState& lab) : lab_(lab) {}

  /// Adds an agent, or changes the one of that name. A removed agent's number is used again once `oldest_run` is newer
  /// than any run that knew it, because pools' agents come and go without end.
  AgentId set(AgentProfile profile, std::optional<RunId> oldest_run);
  void remove(AgentId agent, RunId newest_run);

  void await(AgentId agent, Seconds now);

  /// Whether the agent has started afresh, and so holds nothing of what it held.
  bool is_new_session(AgentId agent, const Resumption& resumption) const {
    return sessions_[agent].id != resumption.session;
  }
  void connect(AgentId agent, const Resumption& resumption, Seconds now);
  void disconnect(AgentId agent, Seconds now);
  void lose(AgentId agent);

  /// Renews the agent's leases, and will acknowledge the batch once it is stored. False for a repeat.
  bool receive(AgentId agent, const ReportBatch& batch, Seconds now);
  bool has_received(AgentId agent, std::uint64_t batch) const {
    return batch != 0 && batch <= sessions_[agent].received;
  }
  bool has_receipts_to_commit() const { return !receipts_.empty() && receipts_.back().serial == lab_.serial; }
  void acknowledge_committed();

  /// The agents that have been away or silent for too long.
  std::vector<Expiry> expire(Seconds now);

 private:
  struct Session {
    std::uint64_t id = 0;
    std::uint64_t received = 0;  ///< The number of its latest report batch.
    Seconds heard_at = 0;
    std::optional<Seconds> hung_up_at;
    bool present = false;     ///< It is connected, or may still hold something.
    RunId last_known_to = 0;  ///< Once it is removed, the newest run that was live then.
  };

  struct Receipt {
    std::uint64_t serial = 0;
    AgentId agent = 0;
    std::uint64_t session = 0;
    std::uint64_t number = 0;
  };

  AgentId make_room(std::optional<RunId> oldest_run);

  LabState& lab_;
  std::vector<Session> sessions_;
  std::unordered_map<std::string, AgentId> ids_;
  std::deque<Receipt> receipts_;
  std::optional<Seconds> ticked_at_;
};

}  // namespace muster
