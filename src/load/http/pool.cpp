#include <algorithm>

#include "load/http/connection.h"

namespace muster::load {
namespace {

// A user who wanders over many servers lets go of those that it has left.
constexpr std::size_t most_to_other_origins = 64;

}  // namespace

Connection* Pool::connection_for(Origin& origin) {
  std::size_t to_origin = 0;
  for (const auto& connection : connections_) {
    if (&connection->origin() != &origin) continue;
    if (connection->has_room()) return connection.get();
    ++to_origin;
  }
  if (to_origin >= limit_) return nullptr;
  return connections_.emplace_back(std::make_unique<Connection>(*this, origin)).get();
}

void Pool::submit(Exchange& exchange) {
  if (connections_.size() > limit_ * most_to_other_origins) close_idle();
  if (Connection* connection = connection_for(*exchange.origin)) return connection->send(exchange);
  waiting_.push_back(&exchange);
}

void Pool::serve_waiting() {
  if (waiting_.empty() || serving_) return;
  serving_ = true;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    Exchange& exchange = **next;
    Connection* connection = connection_for(*exchange.origin);
    if (connection == nullptr) {
      // With one origin in use, all that wait behind it are as stuck.
      const auto elsewhere = [&](const auto& other) { return &other->origin() != exchange.origin; };
      if (waiting_.size() > limit_ && std::ranges::none_of(connections_, elsewhere) &&
          waiting_.back()->origin == exchange.origin) {
        break;
      }
      ++next;
      continue;
    }
    next = waiting_.erase(next);
    connection->send(exchange);
  }
  serving_ = false;
}

void Pool::abandon(Exchange& exchange) {
  if (exchange.connection == nullptr) {
    waiting_.remove(&exchange);
    return;
  }
  exchange.connection->abandon(exchange);
  serve_waiting();
}

void Pool::close_idle() {
  std::vector<Connection*> idle;
  for (const auto& connection : connections_) {
    if (connection->is_idle()) idle.push_back(connection.get());
  }
  for (Connection* connection : idle) connection->close();
}

void Pool::forget_tls_sessions() {
  for (auto& [origin, ticket] : tickets_) ticket.reset();
}

void Pool::remove(Connection& connection) {
  const auto found = std::ranges::find(connections_, &connection, &std::unique_ptr<Connection>::get);
  client_.loop.retire(std::move(*found));
  connections_.erase(found);
}

}  // namespace muster::load
