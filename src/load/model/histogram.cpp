#include "load/model/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <protozero/varint.hpp>

#include "base/error.h"

namespace muster::load {
namespace {

// Each doubling of a duration in nanoseconds is cut into 2^7 buckets.
constexpr unsigned precision_bits = 7;
constexpr std::uint64_t per_doubling = 1U << precision_bits;
constexpr Seconds longest_s = 1e6;
constexpr std::uint64_t bucket_limit = 64 * per_doubling;

std::uint64_t bucket_of(Seconds duration) {
  const auto nanoseconds = static_cast<std::uint64_t>(duration * 1e9);
  const auto shift = static_cast<std::uint64_t>(std::bit_width(nanoseconds >> (precision_bits + 1)));
  return shift * per_doubling + (nanoseconds >> shift);
}

Seconds middle_of(std::uint64_t bucket) {
  const std::uint64_t shift = std::max<std::uint64_t>(bucket / per_doubling, 1) - 1;
  return std::ldexp(static_cast<double>(bucket - shift * per_doubling) + 0.5, static_cast<int>(shift)) / 1e9;
}

}  // namespace

void Histogram::add_to(std::uint64_t bucket, std::uint64_t count) {
  if (counts_.empty()) first_ = bucket;
  if (bucket < first_) {
    counts_.insert(counts_.begin(), first_ - bucket, 0);
    first_ = bucket;
  }
  if (bucket - first_ >= counts_.size()) counts_.resize(bucket - first_ + 1);
  counts_[bucket - first_] += count;
  count_ += count;
}

void Histogram::record(Seconds duration) {
  duration = std::clamp(duration, 0.0, longest_s);
  add_to(bucket_of(duration), 1);
  sum_s_ += duration;
  max_s_ = std::max(max_s_, duration);
}

void Histogram::add(const Histogram& other) { add(other.pack()); }

void Histogram::add(const PackedHistogram& packed) {
  const char* next = packed.buckets.data();
  const char* const end = next + packed.buckets.size();
  try {
    for (std::uint64_t bucket = 0; next != end;) {
      bucket += protozero::decode_varint(&next, end);
      if (bucket >= bucket_limit) throw protozero::exception();
      add_to(bucket, protozero::decode_varint(&next, end));
    }
  } catch (const protozero::exception&) {
    throw InputError("malformed histogram");
  }
  sum_s_ += packed.sum_s;
  max_s_ = std::max(max_s_, packed.max_s);
}

PackedHistogram Histogram::pack() const {
  PackedHistogram packed{.sum_s = sum_s_, .max_s = max_s_};
  std::uint64_t previous = 0;
  for (std::uint64_t offset = 0; offset < counts_.size(); ++offset) {
    if (counts_[offset] == 0) continue;
    protozero::write_varint(std::back_inserter(packed.buckets), first_ + offset - previous);
    protozero::write_varint(std::back_inserter(packed.buckets), counts_[offset]);
    previous = first_ + offset;
  }
  return packed;
}

void Histogram::clear() {
  counts_.clear();
  count_ = 0;
  sum_s_ = max_s_ = 0;
}

std::optional<Seconds> Histogram::percentile(double percent) const {
  if (count_ == 0) return std::nullopt;
  // The allowance keeps 99% of 10,000 from rounding up to 9,901.
  const double rank = std::max(1.0, std::ceil(percent / 100 * static_cast<double>(count_) - 1e-7));
  std::uint64_t seen = 0;
  for (std::uint64_t offset = 0; rank < static_cast<double>(count_) && offset < counts_.size(); ++offset) {
    seen += counts_[offset];
    if (static_cast<double>(seen) >= rank) return std::min(middle_of(first_ + offset), max_s_);
  }
  return max_s_;
}

std::optional<Seconds> Histogram::mean() const {
  return count_ == 0 ? std::nullopt : std::optional(sum_s_ / static_cast<double>(count_));
}

}  // namespace muster::load
