#include "load/engine/user/stream.h"

#include <utility>

#include "formats/encodings.h"

namespace muster::load {
namespace {

// A user who reads more slowly than the server writes must not fill the memory.
constexpr std::size_t most_unread_messages = 100'000;

}  // namespace

MessageStream::MessageStream(UserSession& session, platform::SocketSource source)
    : Timer(session.client.loop), session_(session), pool_(session.client, 1, source, Pool::Use::stream) {}

void MessageStream::prepare(StreamKind kind) {
  close();
  kind_ = kind;
  frames_ = {};
  events_ = {};
  inbox_ = {};
  was_opened_ = false;
  handshake_lines_.clear();
  if (kind != StreamKind::websocket) return;
  std::string nonce(16, '\0');
  for (char& byte : nonce) byte = static_cast<char>(randomness()());
  key_ = to_base64(nonce);
  handshake_lines_ =
      "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: " + key_ + "\r\n";
}

bool MessageStream::accepts(const Response& response) const {
  if (kind_ == StreamKind::websocket)
    return response.status == 101 && response.header("sec-websocket-accept") == accept_for(key_);
  return response.status == 200 &&
         lower(response.header("content-type").value_or("")).starts_with("text/event-stream") &&
         !response.header("content-encoding");
}

void MessageStream::opened(Connection& connection) {
  connection_ = &connection;
  was_opened_ = true;
}

void MessageStream::send(Opcode opcode, std::string_view payload) {
  frame_.clear();
  append_frame(frame_, opcode, payload, static_cast<std::uint32_t>(randomness()()));
  connection_->write(frame_);
}

void MessageStream::close() {
  if (connection_ != nullptr) {
    if (kind_ == StreamKind::websocket) send(Opcode::close, "\x03\xE8");
    std::exchange(connection_, nullptr)->close();
  }
  pool_.close_idle();
}

void MessageStream::start(const Node& node) {
  const PreparedRequest& request = *node.request;
  sent_.clear();
  if (request.body) request.body->append_to(sent_, session_.scope);
  node_ = &node;
  error_.clear();
  message_.clear();
  timed_out_ = false;
  started_ = loop().now();
  deadline_ = started_ + request.request.timeout_s;
  could_send_ = !request.body || inbox_.end.empty();
  if (request.body) {
    // What came before cannot be the answer.
    if (node.step.receives) inbox_.messages.clear();
    if (could_send_) send(request.request.body ? Opcode::text : Opcode::binary, sent_);
  }
  set(node.step.receives && inbox_.messages.empty() && inbox_.end.empty() ? deadline_ : started_);
}

void MessageStream::receive(std::string_view bytes) {
  if (kind_ == StreamKind::websocket) {
    frames_.read(bytes, inbox_);
  } else {
    events_.read(bytes, inbox_);
  }
  if (!inbox_.replies.empty()) connection_->write(std::exchange(inbox_.replies, {}));
  if (inbox_.messages.size() > most_unread_messages) inbox_.end = "over 100,000 messages were left unread";
  if (!inbox_.end.empty()) close();
  if (is_busy() && node_->step.receives && take_message()) end();
}

void MessageStream::closed(const std::string& cause) {
  connection_ = nullptr;
  if (inbox_.end.empty()) inbox_.end = cause;
  if (is_busy()) set(0);
}

void MessageStream::expired() {
  if (!could_send_) {
    error_ = inbox_.end;
  } else if (node_->step.receives && !timed_out_ && !take_message()) {
    timed_out_ = inbox_.end.empty();
    if (timed_out_ && loop().now() < deadline_) {
      timed_out_ = false;
      return set(deadline_);
    }
    error_ = timed_out_ ? "timed out after " + format_duration(node_->request->request.timeout_s) : inbox_.end;
  }
  end();
}

void MessageStream::cut_off() {
  if (!is_busy()) return;
  error_ = "still unanswered when the run ended";
  timed_out_ = true;
  set(0);
}

/// False if none of those that have come is the one that it waits for.
bool MessageStream::take_message() {
  while (!inbox_.messages.empty()) {
    message_.body = std::move(inbox_.messages.front().data);
    message_.headers = std::move(inbox_.messages.front().fields);
    inbox_.messages.pop_front();
    Inspection inspection{message_, {}, session_.scope, session_.cookies, started_};
    try {
      if (node_->condition && !inspection.passes(*node_->condition)) continue;
    } catch (const StepError&) {
      continue;  // A heartbeat, say, that is not JSON.
    }
    judge(inspection);
    return true;
  }
  return false;
}

void MessageStream::judge(Inspection& inspection) {
  const PreparedRequest& request = *node_->request;
  if (request.checks.empty() && request.extractions.empty()) return;
  inspection.time_s = loop().now() - started_;
  inspection.judge(request.checks, request.extractions, session_.program.names, error_);
}

void MessageStream::end() {
  cancel();
  const PreparedRequest& request = *std::exchange(node_, nullptr)->request;
  const Seconds time_s = loop().now() - started_;
  session_.recorder.count_request(
      *request.series, {session_.attributed_time(started_), time_s, 0, !error_.empty(), timed_out_, could_send_},
      error_);
  if (!error_.empty()) {
    session_.report_failure({request.name, 0, time_s, error_}, request.series, sent_, &message_);
  } else if (session_.trace) {
    session_.trace({request.name, 0, time_s});
  }
  session_.message_ended();
}

}  // namespace muster::load
