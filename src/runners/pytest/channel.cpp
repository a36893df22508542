#include "runners/pytest/channel.h"

#include <utility>

#include "base/crypto.h"

namespace muster::pytest {

Message::Message(std::string_view line) : fields_(split(line, '\t')) {
  for (std::string& field : fields_) {
    if (contains(field, "%")) field = percent_decode(field);
  }
}

const std::string& Message::text(std::size_t index) const {
  static const std::string nothing;
  return index < size() ? fields_[index + 1] : nothing;
}

std::string encode_message(const Strings& fields) {
  Strings escaped;
  for (const std::string& field : fields) {
    escaped.push_back(replace_all(replace_all(replace_all(field, "%", "%25"), "\t", "%09"), "\n", "%0A"));
  }
  return join(escaped, "\t") + '\n';
}

Channel::Channel(platform::Listener listener) : listener_(std::move(listener)), secret_(random_hex(16)) {}

std::string Channel::address() const { return std::to_string(listener_ ? listener_->port() : 0) + ':' + secret_; }

void Channel::send(const Strings& fields) {
  if (listener_) {
    unsent_ += encode_message(fields);
  } else if (stream_.is_open()) {
    stream_.write(encode_message(fields));
  }
}

std::optional<Message> Channel::receive() {
  answer_callers();
  std::size_t end = unread_.find('\n', read_up_to_);
  while (end == std::string::npos) {
    unread_.erase(0, std::exchange(read_up_to_, 0));
    const std::size_t searched = unread_.size();
    if (stream_.read(unread_) == 0) return std::nullopt;
    end = unread_.find('\n', searched);
  }
  const std::size_t start = std::exchange(read_up_to_, end + 1);
  return Message(std::string_view(unread_).substr(start, end - start));
}

void Channel::answer_callers() {
  if (!listener_) return;
  while (std::optional<platform::Stream> stream = listener_->accept()) callers_.push_back({std::move(*stream)});
  const std::string greeting = secret_ + '\n';
  for (Caller& caller : callers_) {
    caller.stream.read(caller.said);
    if (!caller.said.starts_with(greeting)) continue;
    stream_ = std::move(caller.stream);
    unread_ = caller.said.substr(greeting.size());
    stream_.write(std::exchange(unsent_, {}));
    callers_.clear();
    listener_.reset();
    return;
  }
  std::erase_if(callers_, [&](const Caller& caller) {
    return !caller.stream.is_open() || caller.said.size() >= greeting.size();
  });
}

void Channel::add_handles(platform::Handles& handles) const {
  handles.push_back(listener_ ? listener_->handle() : stream_.handle());
  for (const Caller& caller : callers_) handles.push_back(caller.stream.handle());
}

}  // namespace muster::pytest
