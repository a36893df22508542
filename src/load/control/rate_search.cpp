#include "load/control/rate_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "load/model/measures.h"

namespace muster::load {
namespace {

std::string fault_in(const Judgement& judgement) {
  for (const ThresholdResult& result : judgement.judged.thresholds) {
    if (!result.passed) return result.text + " did not hold";
  }
  for (const Problem& problem : judgement.problems) {
    if (problem.severity != Severity::note) return problem.message;
  }
  return {};
}

}  // namespace

RateSearcher::RateSearcher(const LoadPlan& plan, const Started& started)
    : plan_(plan), scenario_(plan.scenarios.front()), started_{.participants = started.participants} {
  for (const Participant& participant : started.participants) {
    if (participant.users > 0) trials_done_[participant.name] = 0;
  }
  begin_trial(scenario_.search->from);
}

void RateSearcher::begin_trial(double rate) {
  rate_ = rate;
  totals_ = Totals(started_);
  totals_.set_duration(scenario_.search->trial_s);
}

bool RateSearcher::observe(const Sample& sample) {
  if (is_over_) return false;
  totals_.add(sample);
  if (trials_done_.contains(sample.agent)) trials_done_[sample.agent] = sample.trials_done;
  if (std::ranges::any_of(trials_done_, [&](const auto& entry) { return entry.second <= trials_.size(); }))
    return false;
  end_trial();
  return true;
}

void RateSearcher::end_trial() {
  Judgement judgement = judge(plan_, totals_, Ending::as_planned);
  const bool held = judgement.judged.verdict == LoadVerdict::passed;
  trials_.push_back({rate_, fault_in(judgement), totals_.value_of({"", "p95"}), totals_.value_of({"", "error_rate"})});
  // Such a trial says nothing of the server, so the search has no answer.
  is_over_ = std::ranges::any_of(totals_.agents(), [](const auto& entry) { return is_overloaded(entry.second); });
  if (held || !held_ || is_over_) best_ = std::move(judgement);
  if (is_over_) return;
  (held ? held_ : broke_) = rate_;
  if (!held_ || (!broke_ && rate_ >= scenario_.rate) ||
      (broke_ && *broke_ - *held_ <= *held_ * scenario_.search->within_percent / 100)) {
    is_over_ = true;
    return;
  }
  begin_trial(broke_ ? (*held_ + *broke_) / 2 : std::min(2 * rate_, scenario_.rate));
}

void RateSearcher::steer(Steering& steering) const {
  steering.wind_down |= is_over_;
  steering.trial = static_cast<std::uint32_t>(trials_.size()) + (is_over_ ? 0 : 1);
  steering.trial_rate = rate_;
}

Judgement RateSearcher::judgement(Ending ending) const {
  Judgement result = best_;
  Judged& judged = result.judged;
  judged.trials = trials_;
  if (ending == Ending::invalid || !is_over_) judged.verdict = LoadVerdict::invalid;
  if (judged.verdict == LoadVerdict::failed) {
    judged.answers = {
        fmt::format("the thresholds do not hold at {}/s, the lowest rate of the search", format_amount("rps", rate_))};
  } else if (judged.verdict == LoadVerdict::passed) {
    judged.answers = {fmt::format("the highest rate at which the thresholds hold is {}/s{}",
                                  format_amount("rps", held_), broke_ ? "" : ", the top of the search")};
  }
  return result;
}

}  // namespace muster::load
