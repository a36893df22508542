#pragma once

// The attributes that say from where an agent's load comes.

#include <cstdint>
#include <string>
#include <utility>

namespace muster::load {

/// Each gives the first and the last, and throws InputError for what is not a range.
std::pair<std::uint32_t, std::uint32_t> parse_ip_range(const std::string& text);
std::pair<std::uint16_t, std::uint16_t> parse_source_ports(const std::string& text);

}  // namespace muster::load
