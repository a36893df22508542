#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace muster::net {

/// One end of an ordered channel of messages. Any thread may use it, and its callbacks come on any thread.
class Link {
 public:
  struct Receiver {
    std::function<void(std::string message)> on_message;
    std::function<void(std::string reason)> on_close;  ///< Once, and last.
  };

  virtual ~Link() = default;

  virtual void start(Receiver receiver) = 0;
  virtual void send(std::string message) = 0;
  virtual void close() = 0;
};

/// The two ends of a link within this process.
std::pair<std::shared_ptr<Link>, std::shared_ptr<Link>> memory_link();

}  // namespace muster::net
