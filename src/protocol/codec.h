#pragma once

// Structs travel and are stored in the Protocol Buffers wire format, with no schema file: a member's field number is
// its position, from 1. Unknown fields are skipped and absent ones keep their defaults, so members and variant
// alternatives may be added at the end, and never moved or removed.

#include <string>
#include <string_view>

namespace muster {

/// Both exist for the types listed at the end of codec.cpp.
template <class Message>
std::string encode(const Message& message);

/// Throws InputError for bytes that are not a `Message`.
template <class Message>
Message decode(std::string_view bytes);

}  // namespace muster
