#include "runners/dotnet/protocols/connection.h"

#include <algorithm>

#include "platform/inspection.h"

namespace muster::dotnet {
namespace {

/// A thread that a test left running can keep a finished host alive for ever.
constexpr Seconds time_to_leave = 2;
constexpr Seconds time_to_write_reports = 1800;

}  // namespace

void Connection::send(std::string_view bytes) {
  while (!socket_ && pump()) {
  }
  if (socket_) socket_->write(bytes);
}

void Connection::turn_to_next_caller() {
  first_socket_ = std::exchange(socket_, std::nullopt);
  first_received_ = std::exchange(received_, {}).substr(std::exchange(consumed_, 0));
}

std::optional<std::string_view> Connection::receive() {
  unsigned childless_looks = 0;
  Seconds next_look_at = most_childless_looks_ > 0 ? steady_now() + 1 : never;
  while (true) {
    std::string_view unread = std::string_view(received_).substr(consumed_);
    if (const auto message = unframe_(unread)) {
      consumed_ = received_.size() - unread.size();
      return message;
    }
    received_.erase(0, std::exchange(consumed_, 0));
    if (steady_now() >= next_look_at && !status_) {
      next_look_at = steady_now() + 1;
      childless_looks = platform::has_children(process_.id()) ? 0 : childless_looks + 1;
      lost_child_ = childless_looks >= most_childless_looks_;
    }
    if (!pump(lost_child_ ? 0 : std::max(next_look_at - steady_now(), 0.0))) return std::nullopt;
  }
}

std::optional<platform::ExitStatus> Connection::close() {
  // A first caller writes its reports, such as coverage, only when its child has gone.
  const Seconds deadline = steady_now() + (has_two_callers() ? time_to_write_reports : time_to_leave);
  while (steady_now() < deadline && pump(deadline - steady_now())) {
  }
  if (status_) return status_;
  process_.kill();
  return std::nullopt;
}

bool Connection::pump(Seconds at_most) {
  if (status_) return false;
  platform::Handles handles = process_.handles();
  handles.push_back(socket_ ? socket_->handle() : listener_.handle());
  if (first_socket_) handles.push_back(first_socket_->handle());
  stopped_ = !job_->wait(std::move(handles), at_most);
  status_ = stopped_ || lost_child_ ? process_.kill() : process_.status();

  // A live host is read once, so that a talkative one cannot outstay its time limit. A dead one is read to the end.
  if (!socket_) socket_ = listener_.accept();
  while (socket_ && socket_->read(received_) > 0 && status_) {
  }
  while (first_socket_ && first_socket_->read(first_received_) > 0 && status_) {
  }
  for (std::string bytes; process_.output().read(bytes) > 0; bytes.clear()) {
    output_.append(bytes);
    if (!status_) break;
  }
  return true;
}

}  // namespace muster::dotnet
