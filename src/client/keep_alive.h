#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "client/connection.h"

namespace muster::client {

/// A controller cancels a run whose client stops asking about it. While this lives it asks from a thread of its own,
/// so that a client which is blocked on its output, as by a pager, is not taken for gone.
class KeepAlive {
 public:
  /// It also cancels the run once `is_interrupted` says so.
  KeepAlive(const Connection& connection, std::string run, std::function<bool()> is_interrupted);

  /// While this lives the client is asking for itself, which leaves nothing to do.
  class Polling {
   public:
    explicit Polling(KeepAlive* owner) : owner_(owner) { set_away_since(never); }
    Polling(const Polling&) = delete;
    Polling& operator=(const Polling&) = delete;
    ~Polling() { set_away_since(steady_now()); }

   private:
    void set_away_since(Seconds time) {
      if (owner_ != nullptr) owner_->away_since_ = time;
    }

    KeepAlive* owner_;
  };

 private:
  void watch(const std::stop_token& stop);

  const Connection& connection_;
  std::string run_;
  std::function<bool()> is_interrupted_;
  std::atomic<Seconds> away_since_ = steady_now();
  std::jthread thread_;
};

}  // namespace muster::client
