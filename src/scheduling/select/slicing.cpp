#include "scheduling/select/slicing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <queue>

namespace muster {
namespace {

constexpr std::uint32_t default_bucket = 100;

using Weights = std::vector<std::uint32_t>;

std::vector<Slice> in_batches(const std::vector<Piece>& pieces, std::uint32_t size) {
  std::vector<Slice> slices;
  std::uint32_t filled = size;
  for (std::uint32_t index = 0; index < pieces.size(); ++index) {
    if (filled >= size) {
      slices.emplace_back();
      filled = 0;
    }
    slices.back().pieces.push_back(index);
    filled += pieces[index].tests;
  }
  return slices;
}

std::vector<Slice> by_count(const std::vector<Piece>& pieces, const Weights& weights) {
  std::uint64_t tests = 0;
  for (const Piece& piece : pieces) tests += piece.tests;
  const std::uint64_t total_weight = std::accumulate(weights.begin(), weights.end(), std::uint64_t{0});
  std::vector<Slice> slices(weights.size());
  std::uint32_t share = 0;
  std::uint64_t weight_so_far = weights[0];
  std::uint64_t tests_so_far = 0;
  for (std::uint32_t index = 0; index < pieces.size(); ++index) {
    // A piece goes to the share in which its middle falls.
    const std::uint64_t twice_middle = (2 * tests_so_far) + pieces[index].tests;
    while (share + 1 < weights.size() && twice_middle * total_weight > 2 * tests * weight_so_far) {
      weight_so_far += weights[++share];
    }
    slices[share].pieces.push_back(index);
    slices[share].share = share;
    tests_so_far += pieces[index].tests;
  }
  return slices;
}

/// Longest first, each to the share that would finish it soonest.
std::vector<Slice> by_time(const std::vector<Piece>& pieces, const Weights& weights) {
  std::vector<std::uint32_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t index) { return pieces[index].expected_s; });

  using Load = std::pair<Seconds, std::uint32_t>;
  std::map<std::uint32_t, std::priority_queue<Load, std::vector<Load>, std::greater<>>, std::greater<>> by_weight;
  for (std::uint32_t share = 0; share < weights.size(); ++share) by_weight[weights[share]].emplace(0, share);
  std::vector<Slice> slices(weights.size());
  for (const std::uint32_t index : order) {
    const Seconds length_s = pieces[index].expected_s;
    auto& loads = std::ranges::min_element(by_weight, {}, [&](const auto& entry) {
                    return (entry.second.top().first + length_s) / entry.first;
                  })->second;
    const auto [load_s, share] = loads.top();
    loads.pop();
    loads.emplace(load_s + length_s, share);
    slices[share].pieces.push_back(index);
    slices[share].share = share;
  }
  return slices;
}

std::vector<Slice> in_timed_batches(const std::vector<Piece>& pieces, Seconds each_s) {
  Seconds total_s = 0;
  for (const Piece& piece : pieces) total_s += piece.expected_s;
  const double count = std::clamp(std::ceil(total_s / each_s), 1.0, static_cast<double>(pieces.size()));
  std::vector<Slice> slices = by_time(pieces, Weights(static_cast<std::size_t>(count), 1));
  for (Slice& slice : slices) slice.share.reset();
  return slices;
}

/// Longest first, so that a free agent takes the longest that is left.
std::vector<Slice> by_source(const std::vector<Piece>& pieces) {
  std::map<std::uint32_t, std::pair<Seconds, Slice>> sources;
  for (std::uint32_t index = 0; index < pieces.size(); ++index) {
    auto& [length_s, slice] = sources[pieces[index].source];
    length_s += pieces[index].expected_s;
    slice.pieces.push_back(index);
  }
  std::multimap<Seconds, Slice, std::greater<>> ranked;
  for (auto& [source, entry] : sources) ranked.insert(std::move(entry));
  std::vector<Slice> slices;
  slices.reserve(ranked.size());
  for (auto& [length_s, slice] : ranked) slices.push_back(std::move(slice));
  return slices;
}

std::vector<Slice> divide(const std::vector<Piece>& pieces, SlicePolicy policy, const Weights& weights) {
  switch (policy.mode) {
    case Slicing::count:
      return policy.size > 0 ? in_batches(pieces, policy.size) : by_count(pieces, weights);
    case Slicing::bucket:
      return in_batches(pieces, policy.size > 0 ? policy.size : default_bucket);
    case Slicing::assembly:
      return by_source(pieces);
    default:
      return policy.time_s > 0 ? in_timed_batches(pieces, policy.time_s) : by_time(pieces, weights);
  }
}

}  // namespace

std::vector<Slice> slice(const std::vector<Piece>& pieces, SlicePolicy policy, const Weights& weights) {
  if (pieces.empty()) return {};
  std::vector<Slice> slices = divide(pieces, policy, weights);
  std::erase_if(slices, [](const Slice& slice) { return slice.pieces.empty(); });
  return slices;
}

std::vector<std::uint32_t> shard(const std::vector<Piece>& pieces, SlicePolicy policy, std::uint32_t shards) {
  const Weights equal(shards, 1);
  const std::vector<Slice> slices = slice(pieces, policy, equal);
  std::vector<Piece> wholes(slices.size());
  for (std::size_t index = 0; index < slices.size(); ++index) {
    for (const std::uint32_t piece : slices[index].pieces) wholes[index].expected_s += pieces[piece].expected_s;
  }
  std::vector<std::uint32_t> shard_of(pieces.size());
  for (const Slice& dealt : by_time(wholes, equal)) {
    for (const std::uint32_t index : dealt.pieces) {
      const std::uint32_t share = slices[index].share.value_or(dealt.share.value_or(0));
      for (const std::uint32_t piece : slices[index].pieces) shard_of[piece] = share;
    }
  }
  return shard_of;
}

}  // namespace muster
