#include "net/link.h"

#include <array>
#include <mutex>
#include <optional>
#include <vector>

namespace muster::net {
namespace {

constexpr const char* closed_reason = "the link was closed";

struct Shared {
  std::mutex mutex;
  std::array<std::optional<Link::Receiver>, 2> receivers;
  std::array<std::vector<std::string>, 2> early;  ///< Sent before that end started.
  bool closed = false;
};

class MemoryLink final : public Link {
 public:
  MemoryLink(std::shared_ptr<Shared> shared, std::size_t side) : shared_(std::move(shared)), side_(side) {}

  void start(Receiver receiver) override {
    const std::scoped_lock lock(shared_->mutex);
    for (std::string& message : std::exchange(shared_->early.at(side_), {})) receiver.on_message(std::move(message));
    if (shared_->closed) {
      receiver.on_close(closed_reason);
    } else {
      shared_->receivers.at(side_) = std::move(receiver);
    }
  }

  void send(std::string message) override {
    const std::scoped_lock lock(shared_->mutex);
    if (const std::optional<Receiver>& other = shared_->receivers.at(1 - side_)) {
      other->on_message(std::move(message));
    } else if (!shared_->closed) {
      shared_->early.at(1 - side_).push_back(std::move(message));
    }
  }

  void close() override {
    const std::scoped_lock lock(shared_->mutex);
    shared_->closed = true;
    for (std::optional<Receiver>& receiver : shared_->receivers) {
      if (receiver) receiver->on_close(closed_reason);
      receiver.reset();
    }
  }

 private:
  std::shared_ptr<Shared> shared_;
  std::size_t side_;
};

}  // namespace

std::pair<std::shared_ptr<Link>, std::shared_ptr<Link>> memory_link() {
  auto shared = std::make_shared<Shared>();
  return {std::make_shared<MemoryLink>(shared, 0), std::make_shared<MemoryLink>(shared, 1)};
}

}  // namespace muster::net
