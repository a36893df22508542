#include "client/why/investigation.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <optional>

#include "base/error.h"

namespace muster::client {
namespace {

/// A difference is confirmed once chance would show it less often than this.
constexpr double accepted_chance = 0.01;

/// A long search leaves few runs for confirming. At this many in all, results without an exception suffice.
constexpr std::size_t usual_runs = 15;
constexpr std::size_t fewest_runs_on_each_side = 2;
constexpr unsigned most_confirming_runs = 24;

constexpr std::size_t most_joint_culprits = 3;
constexpr std::size_t tries_for_a_race = 4;
constexpr std::size_t runs_alone_to_show_chance = 10;

using Company = std::vector<NamedTest>;

Company part_of(const Company& tests, std::size_t from, std::size_t to) {
  return {tests.begin() + static_cast<std::ptrdiff_t>(from), tests.begin() + static_cast<std::ptrdiff_t>(to)};
}

/// Fisher's exact test: how often all of `hits` would fall among `runs`, and none among `other_runs`, by chance.
double chance_of(std::size_t hits, std::size_t runs, std::size_t other_runs) {
  double chance = 1;
  for (std::size_t hit = 0; hit < hits; ++hit)
    chance *= static_cast<double>(runs - hit) / static_cast<double>(runs + other_runs - hit);
  return chance;
}

/// The Thue-Morse sequence has no period, so a test that fails every second or third time cannot keep step with it.
bool is_turn_of_suspect(unsigned turn) { return std::popcount(turn + 1) % 2 == 1; }

class Investigation {
 public:
  Investigation(const Suspects& suspects, const RunExperiment& run)
      : suspects_(suspects), run_(run), alone_{.agent = suspects.agent} {}

  Finding conclude() {
    usual_ = observe(alone_);
    if (usual_ == Observation::nothing) throw Error("the test could not be run again");
    unusual_ = usual_ == Observation::passed ? Observation::failed : Observation::passed;
    std::optional<Finding> found = usual_ == Observation::passed ? find_what_breaks_it() : find_what_mends_it();
    Finding finding = found ? *found : without_a_difference();
    std::ranges::copy_if(log_, std::back_inserter(finding.tried), [](const Evidence& each) { return each.runs() > 0; });
    return finding;
  }

 private:
  std::optional<Finding> find_what_breaks_it() {
    std::vector<Company> sequences = suspects_.predecessors;
    sequences.push_back(suspects_.native_predecessors);
    for (const Company& sequence : sequences) {
      if (const auto culprits = search_predecessors(sequence)) return difference(Cause::polluter, *culprits);
    }
    if (const auto culprits = search_neighbours()) return difference(Cause::neighbour, *culprits);
    return std::nullopt;
  }

  std::optional<Finding> find_what_mends_it() {
    if (const auto needed = search_predecessors(suspects_.native_predecessors))
      return difference(Cause::missing_predecessor, *needed);
    for (const std::string& agent : suspects_.other_agents) {
      const Arrangement elsewhere{.agent = agent};
      if (is_steady_alone() && differs(elsewhere) && confirm(elsewhere)) return difference(Cause::agent, elsewhere);
    }
    return std::nullopt;
  }

  std::optional<Arrangement> search_predecessors(const Company& tests) {
    const Arrangement all = after(tests);
    if (tests.empty() || !is_steady_alone() || evidence_of(all).runs() > 0 || !differs(all)) return std::nullopt;
    Arrangement one = after({halve(tests, [&](const Company& half) { return differs(after(half)); })});
    if (confirm(one)) return one;
    if (!confirm(all)) return std::nullopt;
    const std::optional<Arrangement> several = search_joint_culprits(tests);
    return several && confirm(*several) ? *several : all;
  }

  /// The shortest beginning of `tests` that still makes the difference ends in a culprit. That one is kept, and the
  /// search goes on before it.
  std::optional<Arrangement> search_joint_culprits(const Company& tests) {
    Company culprits;
    const auto with_first = [&](std::size_t count) {
      Company sequence = part_of(tests, 0, count);
      sequence.insert(sequence.end(), culprits.begin(), culprits.end());
      return after(sequence);
    };
    for (std::size_t enough = tests.size(); enough > 0 && culprits.size() < most_joint_culprits;) {
      for (std::size_t too_few = 0; enough - too_few > 1;) {
        const std::size_t middle = (too_few + enough) / 2;
        (differs(with_first(middle)) ? enough : too_few) = middle;
      }
      culprits.insert(culprits.begin(), tests[--enough]);
      if (differs(after(culprits))) return after(culprits);
    }
    return std::nullopt;
  }

  std::optional<Arrangement> search_neighbours() {
    const auto loses_a_race = [&](const Company& tests) {
      for (std::size_t tries = 0; tries < tries_for_a_race; ++tries) {
        if (differs(beside(tests))) return true;
      }
      return false;
    };
    const Company& tests = suspects_.neighbours;
    if (tests.empty() || !is_steady_alone() || !loses_a_race(tests)) return std::nullopt;
    Arrangement one = beside({halve(tests, loses_a_race)});
    if (confirm(one)) return one;
    return tests.size() > 1 && confirm(beside(tests)) ? std::optional(beside(tests)) : std::nullopt;
  }

  /// The one test that makes the difference, if there is just one. Only confirming it shows whether that is so.
  static NamedTest halve(Company tests, const std::function<bool(const Company&)>& makes_the_difference) {
    while (tests.size() > 1) {
      Company first = part_of(tests, 0, tests.size() / 2);
      tests = makes_the_difference(first) ? std::move(first) : part_of(tests, tests.size() / 2, tests.size());
    }
    return tests.front();
  }

  /// Takes turns between `suspect` and the test alone, until they clearly differ or cannot be shown to.
  bool confirm(const Arrangement& suspect) {
    const Evidence& with = evidence_of(suspect);
    const Evidence& without = evidence_of(alone_);
    for (unsigned turn = 0; turn < most_confirming_runs && is_steady_alone(); ++turn) {
      observe(is_turn_of_suspect(turn) ? suspect : alone_);
      const std::size_t hits = unusual_ == Observation::failed ? with.failures : with.passes;
      if (!is_steady_alone() || (hits == 0 && with.runs() >= tries_for_a_race)) return false;
      if (chance_of(hits, with.runs(), without.runs()) < accepted_chance) return true;
      if (runs_ == usual_runs && hits == with.runs() && std::min(hits, without.runs()) >= fewest_runs_on_each_side)
        return true;
    }
    return false;
  }

  Finding difference(Cause cause, const Arrangement& other) {
    const bool fails_alone = usual_ == Observation::failed;
    return {cause, evidence_of(fails_alone ? alone_ : other), evidence_of(fails_alone ? other : alone_)};
  }

  Finding without_a_difference() {
    for (std::size_t runs = evidence_of(alone_).runs(); runs < runs_alone_to_show_chance && is_steady_alone(); ++runs)
      observe(alone_);
    if (!is_steady_alone()) return {Cause::chance, evidence_of(alone_)};
    const auto failing = std::ranges::max_element(log_, {}, &Evidence::failures);
    if (failing->failures == 0) return {Cause::not_reproduced};
    if (std::ranges::all_of(log_, [](const Evidence& each) { return each.passes == 0; }))
      return {Cause::itself, evidence_of(alone_)};
    return {failing->passes > 0 ? Cause::chance : Cause::unclear, *failing};
  }

  Arrangement after(Company tests) const { return {.after = std::move(tests), .agent = alone_.agent}; }
  Arrangement beside(Company tests) const { return {.beside = std::move(tests), .agent = alone_.agent}; }

  bool differs(const Arrangement& arrangement) { return observe(arrangement) == unusual_; }

  bool is_steady_alone() {
    const Evidence& alone = evidence_of(alone_);
    return alone.failures == 0 || alone.passes == 0;
  }

  Observation observe(const Arrangement& arrangement) {
    const Observation seen = run_(arrangement);
    ++runs_;
    if (seen == Observation::failed) ++evidence_of(arrangement).failures;
    if (seen == Observation::passed) ++evidence_of(arrangement).passes;
    return seen;
  }

  Evidence& evidence_of(const Arrangement& arrangement) {
    const auto found = std::ranges::find(log_, arrangement, &Evidence::arrangement);
    return found != log_.end() ? *found : log_.emplace_back(Evidence{arrangement});
  }

  const Suspects& suspects_;
  const RunExperiment& run_;
  Arrangement alone_;
  Observation usual_ = Observation::nothing;  ///< What the test first did alone.
  Observation unusual_ = Observation::nothing;
  std::deque<Evidence> log_;
  std::size_t runs_ = 0;
};

}  // namespace

Finding investigate(const Suspects& suspects, const RunExperiment& run) {
  return Investigation(suspects, run).conclude();
}

}  // namespace muster::client
