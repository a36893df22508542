#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/load/events.h"

namespace muster::load {

/// Counts durations in buckets under 0.8% wide, so that any number of them merge without loss.
class Histogram {
 public:
  void record(Seconds duration);
  void add(const Histogram& other);

  /// Throws InputError for bytes that `pack` did not make.
  void add(const PackedHistogram& packed);
  PackedHistogram pack() const;
  void clear();

  std::uint64_t count() const { return count_; }

  /// These have no value while it is empty. `percent` is from 0 to 100.
  std::optional<Seconds> percentile(double percent) const;
  std::optional<Seconds> mean() const;

 private:
  void add_to(std::uint64_t bucket, std::uint64_t count);

  std::vector<std::uint64_t> counts_;  ///< From the bucket `first_` on.
  std::uint64_t first_ = 0;
  std::uint64_t count_ = 0;
  Seconds sum_s_ = 0;
  Seconds max_s_ = 0;
};

}  // namespace muster::load
