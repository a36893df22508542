#include "runners/dotnet/result_matcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace muster::dotnet {
namespace {

/// MSTest, xUnit and TUnit may fold the failure of a shared clean-up into the result of the test before it.
bool is_shared_clean_up_failure(const Update& update) {
  constexpr std::array marks{"Class Cleanup method ",          "Assembly Cleanup method ",
                             "[Test Class Cleanup Failure",    "[Test Collection Cleanup Failure",
                             "[Test Assembly Cleanup Failure", "AfterClass hook failed",
                             "AfterEveryClass hook failed",    "AfterEveryAssembly hook failed",
                             "AfterAssembly hook failed",      "AfterTestSession hook failed"};
  return update.outcome == Outcome::failed &&
         std::ranges::any_of(marks, [&](const char* mark) { return contains(update.message, mark); });
}

}  // namespace

ResultMatcher::ResultMatcher(const Catalogue& catalogue, Protocol protocol, OpenTests& open, Batch& batch,
                             std::function<std::string()> raw_output)
    : catalogue_(catalogue), protocol_(protocol), open_(open), batch_(batch), raw_output_(std::move(raw_output)) {}

void ResultMatcher::add(const Update& update) {
  const std::optional<std::size_t> position = identify(update);
  if (position && position != held_) release();
  const bool is_wanted = position && open_.contains(*position);
  if (!update.outcome) {
    if (is_wanted) start(*position);
    return;
  }
  const bool is_first_result = position && reported_.insert(*position).second;
  if (is_wanted) {
    if (is_shared_clean_up_failure(update)) report_stray_failure(update);
    gather(*position, update);
    // Rows that the framework could not list apart come one by one, each under a name of its own.
    if (update.display_name == catalogue_[*position].display_name) {
      release();
    } else {
      batch_.ended(open_.at(*position));  // The next row gets the whole time limit.
      running_.erase(*position);
      start(*position);
    }
  } else if (!is_first_result && update.outcome == Outcome::failed) {
    report_stray_failure(update);
  } else if (is_first_result && update.outcome != Outcome::skipped) {
    unasked_.emplace(*position, *update.outcome);
  }
}

std::optional<std::size_t> ResultMatcher::identify(const Update& update) const {
  const Catalogue::Positions& twins = catalogue_.with_id(update.id);
  if (twins.empty()) return std::nullopt;
  const auto unreported = std::ranges::find_if(twins, [&](std::size_t twin) { return !reported_.contains(twin); });
  const std::size_t position = unreported != twins.end() ? *unreported : twins.back();
  // VSTest hands the row itself to the host. The platform's ids may only count rows, which the host lists afresh.
  if (protocol_ == Protocol::vstest || update.display_name == catalogue_[position].display_name ||
      may_unfold(position, update.display_name)) {
    return position;
  }
  for (const std::size_t sibling : catalogue_.siblings(position)) {
    if (catalogue_[sibling].display_name == update.display_name && !reported_.contains(sibling)) return sibling;
  }
  return std::nullopt;
}

bool ResultMatcher::may_unfold(std::size_t position, const std::string& row) const {
  const FoundTest& test = catalogue_[position];
  return test.display_name == test.method || test.display_name == test.full_name ||
         (row.starts_with(test.display_name) && trim(row.substr(test.display_name.size())).starts_with('('));
}

void ResultMatcher::start(std::size_t position) {
  // Hosts repeat which tests are running, and that must not renew their time limit.
  if (running_.insert(position).second) batch_.started(open_.at(position));
}

void ResultMatcher::gather(std::size_t position, const Update& update) {
  const std::size_t index = open_.at(position);
  batch_.printed(index, update.output);
  for (const std::string& file : update.attachments) batch_.attach(index, file);

  if (!held_) verdict_ = {.outcome = Outcome::not_run, .duration_s = 0};
  held_ = position;
  verdict_.duration_s = verdict_.duration_s.value_or(0) + update.duration_s;
  const Outcome outcome = update.outcome.value_or(Outcome::failed);
  if (outweighs(outcome, verdict_.outcome)) verdict_.message.clear();
  if (!outweighs(verdict_.outcome, outcome) && outcome != Outcome::passed) {
    const bool is_row = update.display_name != catalogue_[position].display_name;
    verdict_.message = join_lines(verdict_.message, (is_row ? update.display_name + ": " : "") + update.message);
  }
  verdict_.outcome = weightier(verdict_.outcome, outcome);
}

void ResultMatcher::release() {
  if (!held_) return;
  const std::size_t index = open_.extract(*held_).mapped();
  running_.erase(*held_);
  held_.reset();
  if (verdict_.outcome == Outcome::failed && raw_output_) {
    if (const std::string output = raw_output_(); !trim(output).empty()) {
      batch_.printed(index, "The test host printed, during this test or those around it:\n" + output);
    }
  }
  batch_.finished(index, std::move(verdict_));
}

void ResultMatcher::report_stray_failure(const Update& update) {
  // A failed clean-up comes as one more result for the class's last test, or for each of its tests.
  if (!stray_failures_.insert(update.message).second) return;
  batch_.fail(fmt::format("a failure was reported outside any selected test, as {}", update.display_name),
              join_lines(update.message, update.output));
}

}  // namespace muster::dotnet
