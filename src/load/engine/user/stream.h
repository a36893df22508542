#pragma once

#include <string>

#include "load/engine/user/session.h"
#include "load/http/message_framing.h"

namespace muster::load {

/// A user's WebSocket or stream of server-sent events, and the message step that is under way on it.
class MessageStream final : public StreamSink, private Timer {
 public:
  MessageStream(UserSession& session, platform::SocketSource source);

  /// Before the request that opens it.
  void prepare(StreamKind kind);
  Pool& pool() { return pool_; }
  const std::string& handshake_lines() const { return handshake_lines_; }
  bool was_opened() const { return was_opened_; }

  /// Sends the step's message, and waits for the one that it wants. Never calls back from inside. Throws StepError.
  void start(const Node& node);
  void cut_off();
  void close();

  bool is_busy() const { return node_ != nullptr; }

  // Of the latest step:
  const std::string& error() const { return error_; }
  bool timed_out() const { return timed_out_; }
  bool has_ended() const { return timed_out_ || (!inbox_.end.empty() && error_ == inbox_.end); }

 private:
  bool accepts(const Response& response) const override;
  void opened(Connection& connection) override;
  void receive(std::string_view bytes) override;
  void closed(const std::string& cause) override;
  void expired() override;

  void send(Opcode opcode, std::string_view payload);
  bool take_message();
  void judge(Inspection& inspection);
  void end();

  UserSession& session_;
  Pool pool_;
  Connection* connection_ = nullptr;
  StreamKind kind_ = StreamKind::none;
  std::string key_;
  std::string handshake_lines_;
  FrameReader frames_;
  EventReader events_;
  Inbox inbox_;
  const Node* node_ = nullptr;
  std::string sent_;
  std::string frame_;
  Response message_;
  std::string error_;
  Seconds started_ = 0;
  Seconds deadline_ = 0;
  bool timed_out_ = false;
  bool was_opened_ = false;
  bool could_send_ = true;
};

}  // namespace muster::load
