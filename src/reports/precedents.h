#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace muster {

struct TestView;

inline constexpr std::size_t most_precedents_at_once = 50;

/// What the controller says of some failed tests' earlier runs, and of their quarantines. None is empty.
using Precedents = std::map<const TestView*, std::string>;

}  // namespace muster
