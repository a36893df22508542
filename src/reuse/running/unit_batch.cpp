#include "reuse/running/unit_batch.h"

#include "model/recorded_properties.h"

namespace muster::reuse {
namespace {

constexpr std::size_t most_output_searched = std::size_t{64} * 1024;

bool may_be_reused(Outcome outcome) { return outcome == Outcome::passed || outcome == Outcome::skipped; }

Outcome outcome_of(bool is_skipped) { return is_skipped ? Outcome::skipped : Outcome::passed; }

}  // namespace

HostEnd UnitBatch::run_in(Runner& runner, const Slot& slot) {
  const std::unique_ptr<Host> host = runner.open_host(slot);
  HostEnd end;
  for (bool goes_on = true; goes_on;) {
    const std::size_t taken_before = taken_;
    end = host->run(*this);
    goes_on = end.orderly && !is_stopped_ && taken_ > taken_before && taken_ < indexes_.size() && !is_withholding_;
    if (goes_on && !host->persistent()) batch_.new_process();
  }
  if (end.orderly && !is_stopped_) host->close(*this);
  is_stopped_ |= !end.orderly && !withholds(end.output);
  return end;
}

std::optional<std::vector<std::size_t>> UnitBatch::withheld() {
  if (!is_withholding_ || is_stopped_) return std::nullopt;
  std::vector<std::size_t> rest = indexes_;
  std::erase_if(rest, [&](std::size_t index) { return finished_.contains(index); });
  for (const std::size_t index : rest) batch_.ended(index);
  return rest;
}

/// With every result given, nothing could run again to show what the watching did.
bool UnitBatch::withholds(std::string_view said) {
  is_withholding_ = is_withholding_ || (finished_.size() < indexes_.size() && is_hindered_(said));
  return is_withholding_;
}

bool UnitBatch::wait(platform::Handles handles, Seconds at_most) {
  const bool goes_on = batch_.wait(std::move(handles), at_most);
  is_stopped_ |= !goes_on;
  return goes_on;
}

void UnitBatch::fail(std::string message, std::string output) {
  // Tests that have their results will not run again, so their tear-down counts.
  if (withholds(message + output) && finished_.empty()) return;
  has_failure_ = true;
  batch_.fail(std::move(message), std::move(output));
}

std::optional<std::size_t> UnitBatch::take_next() {
  if (taken_ == indexes_.size() || is_stopped_ || is_withholding_) return std::nullopt;
  return indexes_[taken_++];
}

void UnitBatch::started(std::size_t index) {
  running_[index].since = steady_now();
  batch_.started(index);
}

void UnitBatch::printed(std::size_t index, std::string_view bytes) {
  if (withholds({})) return;
  std::string& output = running_[index].first_output;
  if (output.size() < most_output_searched) output += bytes;
  batch_.printed(index, bytes);
}

void UnitBatch::case_finished(std::size_t index, const CaseResult& result) {
  if (withholds(is_failure(result.outcome) ? result.message : "")) return;
  has_failure_ |= !may_be_reused(result.outcome);
  running_[index].result.cases.push_back({result.name, result.outcome == Outcome::skipped, result.message});
  batch_.case_finished(index, result);
}

void UnitBatch::finished(std::size_t index, TestResult result) {
  Running running = std::move(running_[index]);
  running_.erase(index);
  const bool is_good = may_be_reused(result.outcome) && may_be_reused(result.own_outcome.value_or(Outcome::passed));
  if (!finished_.contains(index) && withholds(is_good ? "" : result.message + running.first_output))
    return batch_.ended(index);
  has_failure_ |= !is_good;
  if (!is_good && !first_failed_) first_failed_ = index;
  if (finished_.insert(index).second) {
    RecordedTest& recorded = results_.emplace_back(std::move(running.result));
    recorded.name = test(index).name;
    recorded.is_skipped = result.outcome == Outcome::skipped;
    recorded.duration_s = result.duration_s.value_or(steady_now() - running.since);
    recorded.message = result.message;
    for (const Property& property : recorded_properties(running.first_output))
      recorded.properties += property_line(property);
    if (result.own_outcome) recorded.is_itself_skipped = result.own_outcome == Outcome::skipped;
  }
  batch_.finished(index, std::move(result));
}

void report_reused(Batch& batch, std::size_t index, const RecordedTest& recorded, std::int64_t run) {
  // As a property it reaches the kinds of report that have no place of their own for it.
  const std::string mark = property_line({"reused_from", std::to_string(run)});
  batch.printed(index, recorded.properties + mark);
  for (const RecordedCase& one : recorded.cases)
    batch.case_finished(index, {one.name, outcome_of(one.is_skipped), 0, one.message, mark});
  TestResult result{.outcome = outcome_of(recorded.is_skipped),
                    .duration_s = 0,
                    .message = recorded.message,
                    .reused_from = run,
                    .saved_s = recorded.duration_s};
  if (recorded.is_itself_skipped) result.own_outcome = outcome_of(*recorded.is_itself_skipped);
  batch.finished(index, std::move(result));
}

}  // namespace muster::reuse
