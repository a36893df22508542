#pragma once

// Dividing tests in advance. Everything here is deterministic, because CI jobs must agree without talking.

#include <cstdint>
#include <optional>
#include <vector>

#include "model/plan/plan.h"

namespace muster {

/// Tests that cannot be parted.
struct Piece {
  std::uint32_t tests = 1;
  Seconds expected_s = 0;
  std::uint32_t source = 0;
};

struct Slice {
  std::vector<std::uint32_t> pieces;
  std::optional<std::uint32_t> share;  ///< Its agent, as an index into the weights. Nothing for the first free one.
};

/// Divides `pieces` among agents with these weights. Each piece is in exactly one slice, and no slice is empty.
std::vector<Slice> slice(const std::vector<Piece>& pieces, SlicePolicy policy,
                         const std::vector<std::uint32_t>& weights);

/// For each piece, its shard from 0.
std::vector<std::uint32_t> shard(const std::vector<Piece>& pieces, SlicePolicy policy, std::uint32_t shards);

}  // namespace muster
