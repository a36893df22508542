#include "protocol/codec.h"

#include <utility>

#include "protocol/enumerators.h"
#include "protocol/message_list.h"
#include "protocol/struct_codec.h"

namespace muster {
namespace {

thread_local SkipWatch* innermost_watch = nullptr;

}  // namespace

SkipWatch::SkipWatch() : outer_(std::exchange(innermost_watch, this)) {}

SkipWatch::~SkipWatch() { innermost_watch = outer_; }

bool SkipWatch::tell_of_skip() {
  for (SkipWatch* watch = innermost_watch; watch != nullptr; watch = watch->outer_) watch->missed_something_ = true;
  return innermost_watch != nullptr;
}

template <class Message>
std::string encode(const Message& message) {
  return encode_struct(message);
}

template <class Message>
Message decode(std::string_view bytes) {
  return decode_struct<Message>(bytes);
}

#define MUSTER_INSTANTIATE(Type)            \
  template std::string encode(const Type&); \
  template Type decode(std::string_view);

MUSTER_FOR_EACH_MESSAGE(MUSTER_INSTANTIATE)

}  // namespace muster
