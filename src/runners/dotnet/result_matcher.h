#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "runners/dotnet/arrange/catalogue.h"
#include "runners/dotnet/attachments.h"

namespace muster::dotnet {

/// The tests of a batch that still need a verdict: from position in the catalogue to index in the batch.
using OpenTests = std::map<std::size_t, std::size_t>;

/// A result that no listed test answers to.
struct Stranger {
  FoundTest test;
  Update update;
};

/// Turns one host's updates into verdicts, closing the tests that they belong to.
class ResultMatcher {
 public:
  struct Terms {
    bool ids_are_exact = false;           ///< The host was handed the rows themselves, and did not list them afresh.
    bool methods_overlap = false;         ///< Those of one class may run side by side.
    const std::vector<bool>& may_repeat;  ///< By position, whether the test may give several results.

    /// Gives what the host has printed outside its updates, to add to a result.
    std::function<std::string(const Update&)> raw_output;
  };

  ResultMatcher(const Catalogue& catalogue, OpenTests& open, Batch& batch, Attachments& attachments, Terms terms);

  void add(Update update);

  /// Call when the host has completed. A row whose values are new in each process then takes the place of a listed one
  /// that did not report, among those that `may_change`.
  void finish(const std::function<bool(std::size_t)>& may_change);

  /// Open tests that the host began.
  const std::set<std::size_t>& running() const { return running_; }

  /// The tests that ran to a pass or a failure though they had no verdict to get, with the outcome of each.
  const std::map<std::size_t, Outcome>& unasked() const { return unasked_; }

  /// Those that took no row's place, by method.
  const std::map<std::string, std::vector<Stranger>>& strangers() const { return strangers_; }

  bool any_result() const { return !reported_.empty() || !strangers_.empty(); }

 private:
  std::optional<std::size_t> identify(const Update& update) const;
  bool may_unfold(std::size_t position, const std::string& row) const;
  void add_stranger(const Update& update);
  void start(std::size_t position);
  void stop(std::size_t position);
  void move_on_to(std::size_t position);
  void time_next_row();
  void close(std::size_t position, const Update& update);
  void close_folded(std::size_t position);
  void report_stray_failure(const Update& update);

  const Catalogue& catalogue_;
  OpenTests& open_;
  Batch& batch_;
  Attachments& attachments_;
  Terms terms_;
  std::set<std::size_t> running_;
  std::set<std::size_t> reported_;
  std::map<std::size_t, Outcome> unasked_;
  std::set<std::string> stray_failures_;
  std::map<std::size_t, std::vector<Update>> folded_;  ///< The rows so far of tests that were listed without them.
  std::map<std::string, std::vector<Stranger>> strangers_;
  std::map<std::string, std::size_t>
      stand_ins_;  ///< For each running stranger's id, the row that bears its time limit.
};

}  // namespace muster::dotnet
