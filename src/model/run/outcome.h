#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>

namespace muster {

/// Stored by number, so a new one goes at the end. The numbers are no ranking: use the functions below.
enum class Outcome : std::uint8_t { not_run, skipped, passed, flaky, failed, timed_out, crashed };

bool operator<(Outcome, Outcome) = delete;
bool operator<=(Outcome, Outcome) = delete;
bool operator>(Outcome, Outcome) = delete;
bool operator>=(Outcome, Outcome) = delete;

inline constexpr std::array<std::string_view, 7> outcome_names{"not_run", "skipped",   "passed", "flaky",
                                                               "failed",  "timed_out", "crashed"};

constexpr std::string_view name_of(Outcome outcome) { return outcome_names.at(static_cast<std::size_t>(outcome)); }

constexpr std::optional<Outcome> outcome_named(std::string_view name) {
  for (std::size_t index = 0; index < outcome_names.size(); ++index) {
    if (outcome_names.at(index) == name) return static_cast<Outcome>(index);
  }
  return std::nullopt;
}

constexpr bool is_failure(Outcome outcome) {
  return outcome == Outcome::failed || outcome == Outcome::timed_out || outcome == Outcome::crashed;
}

constexpr bool is_failure_or_flaky(Outcome outcome) { return is_failure(outcome) || outcome == Outcome::flaky; }
constexpr bool is_pass(Outcome outcome) { return outcome == Outcome::passed || outcome == Outcome::flaky; }
constexpr bool was_executed(Outcome outcome) { return outcome != Outcome::not_run && outcome != Outcome::skipped; }

/// Whether `one` stands in place of `other` when a test yields both.
constexpr bool outweighs(Outcome one, Outcome other) {
  constexpr std::array lightest_first{Outcome::not_run, Outcome::skipped,   Outcome::passed, Outcome::flaky,
                                      Outcome::failed,  Outcome::timed_out, Outcome::crashed};
  static_assert(lightest_first.size() == outcome_names.size());
  for (const Outcome outcome : lightest_first) {
    if (outcome == one || outcome == other) return outcome != one;
  }
  return false;
}

constexpr Outcome weightier(Outcome one, Outcome other) { return outweighs(other, one) ? other : one; }

/// How many tests ended with each outcome.
class Tally {
 public:
  void add(Outcome outcome) { ++counts_.at(static_cast<std::size_t>(outcome)); }
  void remove(Outcome outcome) { --counts_.at(static_cast<std::size_t>(outcome)); }
  std::size_t operator[](Outcome outcome) const { return counts_.at(static_cast<std::size_t>(outcome)); }
  std::size_t total() const { return std::accumulate(counts_.begin(), counts_.end(), std::size_t{0}); }
  std::size_t failures() const {
    return (*this)[Outcome::failed] + (*this)[Outcome::timed_out] + (*this)[Outcome::crashed];
  }

 private:
  std::array<std::size_t, outcome_names.size()> counts_{};
};

}  // namespace muster
