#pragma once

// How messages are told apart on a test host's socket.

#include <optional>
#include <string>
#include <string_view>

namespace muster::dotnet {

/// Takes one whole message from the front of `bytes`, or leaves them as they are.
using Unframe = std::optional<std::string_view> (*)(std::string_view& bytes);

/// VSTest puts a message's length before it, seven bits to a byte.
std::string with_length_prefix(std::string_view message);
std::optional<std::string_view> take_length_prefixed(std::string_view& bytes);

/// Microsoft.Testing.Platform puts headers before it, as HTTP does.
std::string with_headers(std::string_view message);
std::optional<std::string_view> take_with_headers(std::string_view& bytes);

}  // namespace muster::dotnet
