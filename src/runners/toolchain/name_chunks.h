#pragma once

#include <cstddef>
#include <vector>

#include "platform/conventions.h"
#include "runners/runner.h"

namespace muster {

/// Divides tests, in order, into groups whose names fit in one argument of a command.
inline std::vector<std::vector<std::size_t>> chunks_for_command_lines(const std::vector<std::size_t>& indexes,
                                                                      const Batch& batch) {
  constexpr std::size_t most_bytes = platform::is_windows ? 24'000 : 120'000;
  std::vector<std::vector<std::size_t>> chunks;
  std::size_t bytes = 0;
  for (const std::size_t index : indexes) {
    const std::size_t size = batch.test(index).name.size() + 1;
    if (chunks.empty() || bytes + size > most_bytes) {
      chunks.emplace_back();
      bytes = 0;
    }
    bytes += size;
    chunks.back().push_back(index);
  }
  return chunks;
}

}  // namespace muster
