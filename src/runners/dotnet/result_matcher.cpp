#include "runners/dotnet/result_matcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "runners/dotnet/host_ending.h"

namespace muster::dotnet {
namespace {

/// What a row adds to the name of its test: "(1, 2)" for "Adds(1, 2)".
std::string row_suffix(const std::string& test, const std::string& row) {
  const bool extends = row.size() > test.size() && row.starts_with(test);
  return extends ? row.substr(test.size()) : fmt::format(" ({})", row);
}

}  // namespace

ResultMatcher::ResultMatcher(const Catalogue& catalogue, OpenTests& open, Batch& batch, Attachments& attachments,
                             Terms terms)
    : catalogue_(catalogue), open_(open), batch_(batch), attachments_(attachments), terms_(std::move(terms)) {}

void ResultMatcher::add(Update update) {
  update.attachments = attachments_.keep(update.attachments);
  const std::optional<std::size_t> position = identify(update);
  if (!position) return add_stranger(update);
  const bool is_wanted = open_.contains(*position);
  if (!update.outcome) {
    if (!is_wanted || running_.contains(*position)) return;
    move_on_to(*position);
    return start(*position);
  }
  const bool is_first_result = reported_.insert(*position).second;
  if (is_wanted) {
    move_on_to(*position);
    if (update.is_shared_clean_up_failure()) report_stray_failure(update);
    const bool is_row =
        update.display_name != catalogue_[*position].display_name && may_unfold(*position, update.display_name);
    if (is_row || terms_.may_repeat[*position] || folded_.contains(*position)) {
      Update& row = folded_[*position].emplace_back(update);
      row.output += terms_.raw_output(update);
      stop(*position);
    } else {
      close(*position, update);
    }
    time_next_row();
  } else if (!is_first_result && update.outcome == Outcome::failed) {
    report_stray_failure(update);
  } else if (is_first_result && update.outcome != Outcome::skipped) {
    unasked_.emplace(*position, *update.outcome);
  }
}

std::optional<std::size_t> ResultMatcher::identify(const Update& update) const {
  const auto first_unreported = [&](const Catalogue::Positions& positions, bool must_look_alike) {
    const auto found = std::ranges::find_if(positions, [&](std::size_t position) {
      return !reported_.contains(position) &&
             (!must_look_alike || catalogue_[position].display_name == update.display_name);
    });
    return found != positions.end() ? std::optional(*found) : std::nullopt;
  };
  const Catalogue::Positions& twins = catalogue_.with_id(update.id);
  if (const auto twin = first_unreported(twins, true)) return twin;
  if (!twins.empty()) {
    const std::size_t twin = first_unreported(twins, false).value_or(twins.back());
    if (terms_.ids_are_exact || may_unfold(twin, update.display_name)) return twin;
  }
  // An id may only count rows, which the host has listed afresh, or depend on the assembly's path.
  const FoundTest test = twins.empty() ? update.describe() : catalogue_[twins.front()];
  const Catalogue::Positions& alike = catalogue_.rows_shown_as(test, update.display_name);
  if (const auto row = first_unreported(alike, false)) return row;
  if (!alike.empty() && !twins.empty()) return alike.back();
  const Catalogue::Positions& siblings = catalogue_.siblings(test);
  if (siblings.size() == 1 && may_unfold(siblings.front(), update.display_name)) return siblings.front();
  return std::nullopt;
}

bool ResultMatcher::may_unfold(std::size_t position, const std::string& row) const {
  const FoundTest& test = catalogue_[position];
  if (!test.fixture.empty()) return false;  // NUnit lists every row.
  return test.display_name == test.method || test.display_name == test.full_name ||
         (row.starts_with(test.display_name) && trim(row.substr(test.display_name.size())).starts_with('('));
}

void ResultMatcher::add_stranger(const Update& update) {
  const Catalogue::Positions& twins = catalogue_.with_id(update.id);
  FoundTest test = update.describe();
  if (!twins.empty()) {
    test.type = catalogue_[twins.front()].type;
    test.method = catalogue_[twins.front()].method;
  }
  if (update.outcome) {
    if (const auto stand_in = stand_ins_.extract(update.id)) stop(stand_in.mapped());
    if (update.is_shared_clean_up_failure()) return report_stray_failure(update);
    batch_.heard_from_host();
    std::vector<Stranger>& rows = strangers_[method_key(test)];
    rows.push_back({std::move(test), update});
    return;
  }
  if (stand_ins_.contains(update.id)) return;
  // Rows mostly run in the order of their listing.
  const auto earlier = strangers_.find(method_key(test));
  std::size_t to_pass = earlier != strangers_.end() ? earlier->second.size() : 0;
  for (const std::size_t row : catalogue_.siblings(test)) {
    if (!open_.contains(row) || running_.contains(row) || to_pass-- > 0) continue;
    stand_ins_.emplace(update.id, row);
    return start(row);
  }
}

void ResultMatcher::finish(const std::function<bool(std::size_t)>& may_change) {
  while (!folded_.empty()) close_folded(folded_.begin()->first);
  for (auto& [method, rows] : strangers_) {
    std::size_t placed = 0;
    for (const std::size_t position : catalogue_.siblings(rows.front().test)) {
      if (placed == rows.size() || reported_.contains(position) || !may_change(position)) continue;
      Update& update = rows[placed++].update;
      reported_.insert(position);
      if (update.outcome != Outcome::passed)
        update.message = fmt::format("{}: {}", update.display_name, update.message);
      if (open_.contains(position)) close(position, update);
    }
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(placed));
  }
  std::erase_if(strangers_, [](const auto& method) { return method.second.empty(); });
}

void ResultMatcher::start(std::size_t position) {
  // Hosts repeat which tests are running, and that must not renew their time limit.
  if (running_.insert(position).second) batch_.started(open_.at(position));
}

void ResultMatcher::stop(std::size_t position) {
  running_.erase(position);
  if (open_.contains(position)) batch_.ended(open_.at(position));
}

/// No host says when a folded test has had its last row. That shows only when its class goes on to another test.
void ResultMatcher::move_on_to(std::size_t position) {
  for (auto next = folded_.begin(); next != folded_.end();) {
    const std::size_t other = (next++)->first;
    if (other == position) continue;
    if (running_.contains(other)) stop(other);
    if (!terms_.methods_overlap && catalogue_[other].type == catalogue_[position].type) close_folded(other);
  }
}

/// Nor do hosts say that its next row has started. If nothing else is running, it is to blame for what happens.
void ResultMatcher::time_next_row() {
  if (running_.empty() && folded_.size() == 1) start(folded_.begin()->first);
}

void ResultMatcher::close(std::size_t position, const Update& update) {
  const std::size_t index = open_.extract(position).mapped();
  running_.erase(position);
  batch_.printed(index, update.output + terms_.raw_output(update));
  attachments_.attach(index, update.attachments);
  batch_.finished(index, update.result());
}

void ResultMatcher::close_folded(std::size_t position) {
  const std::size_t index = open_.extract(position).mapped();
  running_.erase(position);
  TestResult all{.outcome = Outcome::not_run, .duration_s = 0};
  const std::vector<Update> rows = std::move(folded_.extract(position).mapped());
  const std::string& name = catalogue_[position].display_name;
  std::size_t repeats = 0;
  for (const Update& row : rows) {
    TestResult result = row.result();
    attachments_.attach(index, row.attachments);
    all.outcome = weightier(all.outcome, result.outcome);
    all.duration_s = all.duration_s.value_or(0) + row.duration_s;
    const bool is_repeat = row.display_name == name;
    if (is_repeat && ++repeats == 1) {
      all.own_outcome = result.outcome;
      all.message = std::move(result.message);
      batch_.printed(index, row.output);
      continue;
    }
    batch_.case_finished(index, {is_repeat ? fmt::format(" #{}", repeats) : row_suffix(name, row.display_name),
                                 result.outcome, row.duration_s, std::move(result.message), row.output});
  }
  batch_.finished(index, std::move(all));
}

void ResultMatcher::report_stray_failure(const Update& update) {
  // A failed clean-up comes as one more result for the class's last test, or for each of its tests.
  if (stray_failures_.insert(update.message).second) dotnet::report_stray_failure(batch_, update);
}

}  // namespace muster::dotnet
