#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "agent/connection/identity.h"
#include "agent/connection/session.h"
#include "base/crypto.h"

namespace muster {

/// An agent of a controller across the network. It dials out, and dials again whenever the connection is lost.
class Agent {
 public:
  explicit Agent(AgentOptions options) : options_(std::move(options)) {}

  /// Works until `stop`. Returns true if the controller asked for a restart; throws Error if it turns the agent away.
  bool run();

  /// Any thread may call it. The controller gives unfinished work to other agents at once.
  void stop();

 private:
  /// Calls `attempt` until it gets through. False if the agent was stopped first.
  bool persist(const std::function<void()>& attempt, Seconds give_up_at = never);
  Session::End serve(Session& session, const net::Controllers& controllers, const std::string& name,
                     std::uint32_t slots);
  void set_session(Session* session);
  bool pause(Seconds duration);

  AgentOptions options_;
  std::string instance_ = random_hex(8);  ///< Tells this process from another with the same credential.
  net::Loop network_;
  std::mutex mutex_;
  std::condition_variable stopped_;
  bool stopping_ = false;
  Session* session_ = nullptr;
};

}  // namespace muster
