#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "runners/dotnet/arrange/catalogue.h"

namespace muster::dotnet {

/// The tests of a batch that still need a verdict: from position in the catalogue to index in the batch.
using OpenTests = std::map<std::size_t, std::size_t>;

/// Turns one host's updates into verdicts, closing the tests that they belong to.
class ResultMatcher {
 public:
  /// `raw_output` gives what the host has printed outside its updates, for a test that failed. It may be null.
  ResultMatcher(const Catalogue& catalogue, Protocol protocol, OpenTests& open, Batch& batch,
                std::function<std::string()> raw_output);

  void add(const Update& update);

  /// Call when the host has completed. Until then more rows may come for its last test.
  void finish() { release(); }

  /// Open tests that the host began.
  const std::set<std::size_t>& running() const { return running_; }

  /// The tests that ran to a pass or a failure though they had no verdict to get, with the outcome of each.
  const std::map<std::size_t, Outcome>& unasked() const { return unasked_; }

  bool any_result() const { return !reported_.empty(); }

 private:
  std::optional<std::size_t> identify(const Update& update) const;
  bool may_unfold(std::size_t position, const std::string& row) const;
  void start(std::size_t position);
  void gather(std::size_t position, const Update& update);
  void release();
  void report_stray_failure(const Update& update);

  const Catalogue& catalogue_;
  Protocol protocol_;
  OpenTests& open_;
  Batch& batch_;
  std::function<std::string()> raw_output_;
  std::set<std::size_t> running_;
  std::set<std::size_t> reported_;
  std::map<std::size_t, Outcome> unasked_;
  std::set<std::string> stray_failures_;
  std::optional<std::size_t> held_;
  TestResult verdict_;  ///< Of `held_`, so far.
};

}  // namespace muster::dotnet
