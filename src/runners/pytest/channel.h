#pragma once

// The private connection to one Python process. A message is a line of fields with tabs between them; its first field
// says what it is. Within a field, `%`, tab and line feed are percent-encoded.
//
// To a new interpreter   start ROLE FOLDER CACHE PLACE SLOTS SEED first|again
// While it collects      test ID SCOPE MARKERS TIE..., skipped ID REASON, broken ID TEXT, filtered, empty PATH,
//                        unable WHY
//   and from the lead    hazard WHY held|shared|owned|drawn|parameters, read VARIABLE READER
//   and at the end       ready
// To the lead            prepare SLOT FOLDER, fork FOLDER KEEPER WORKER VARIABLE..., rest, gather FOLDER...,
//                        lost POSITION HOW, share WORKSPACE FILE, combine WORKSPACE FILE... (each answered by: done);
//                        work; finish report|quietly ARTIFACTS
// To a worker            run POSITION announce|quietly, finish
// From a worker          ready; then for each test: started (if asked), printed TEXT, report PHASE OUTCOME TEXT,
//                        finished SECONDS GROUP_SETUP_SECONDS SESSION_SETUP_SECONDS
//                        and at any time: property NAME VALUE, input (answered by: typed LINE)
// From either            note TEXT, error MESSAGE OUTPUT; and once pytest's session is over: ended
// To and from a keeper   stop; exited CODE SIGNAL LEAKED

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "platform/io.h"

namespace muster::pytest {

class Message {
 public:
  explicit Message(std::string_view line);

  bool is(std::string_view kind) const { return fields_.front() == kind; }

  /// The fields after the kind count from 0. One that is missing is empty, or zero.
  const std::string& text(std::size_t index) const;
  double number(std::size_t index) const { return parse_number(text(index)).value_or(0); }
  std::size_t size() const { return fields_.size() - 1; }

 private:
  Strings fields_;
};

std::string encode_message(const Strings& fields);

class Channel {
 public:
  explicit Channel(platform::Listener listener);

  /// What the other end dials, with the secret by which it is told from any other caller.
  std::string address() const;

  /// Kept until the other end has dialled.
  void send(const Strings& fields);

  /// The next message, if it has arrived.
  std::optional<Message> receive();

  bool is_connected() const { return stream_.is_open(); }

  /// Whether the other end has come and gone.
  bool is_closed() const { return !listener_ && !stream_.is_open(); }

  void add_handles(platform::Handles& handles) const;

 private:
  struct Caller {
    platform::Stream stream;
    std::string said;
  };

  void answer_callers();

  std::optional<platform::Listener> listener_;
  std::string secret_;
  std::vector<Caller> callers_;
  platform::Stream stream_;
  std::string unsent_;
  std::string unread_;
  std::size_t read_up_to_ = 0;
};

}  // namespace muster::pytest
