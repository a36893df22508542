#pragma once

// Structs travel and are stored in the Protocol Buffers wire format: a member's field number is its position, from 1.
// Members, enumerators and variant alternatives may be added at the end, and never moved or removed. muster.proto
// locks that, and `scripts/schema` brings it up to date.
//
// A reader skips the members and alternatives that it does not know, and absent members keep their defaults. So an
// addition to a plan that changes what a run does needs a feature as well (model/plan/features.h).

#include <string>
#include <string_view>

namespace muster {

/// Both exist for the types in message_list.h. For a struct that one program keeps to itself, see struct_codec.h.
template <class Message>
std::string encode(const Message& message);

/// Throws InputError for bytes that are not a `Message`, and for an unknown enumerator that no SkipWatch takes.
template <class Message>
Message decode(std::string_view bytes);

/// Notices when this thread's decoding skips an alternative that may matter. Any may, unless the newer program that
/// wrote it gave it `static constexpr bool ignorable = true`. While there is a watch, an alternative that holds an
/// unknown enumerator is skipped too.
class SkipWatch {
 public:
  SkipWatch();
  ~SkipWatch();
  SkipWatch(const SkipWatch&) = delete;
  SkipWatch& operator=(const SkipWatch&) = delete;

  bool missed_something() const { return missed_something_; }

  /// For the decoder. False if nobody is watching.
  static bool tell_of_skip();

 private:
  SkipWatch* outer_;
  bool missed_something_ = false;
};

}  // namespace muster
