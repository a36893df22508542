#include "reports/run_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "model/load_testing.h"
#include "platform/files.h"
#include "protocol/codec.h"
#include "reports/run_presenter.h"

namespace muster {
namespace {

constexpr std::size_t longest_text_in_memory = 256;

void check_spool(bool succeeded) {
  if (!succeeded) throw Error("cannot keep the tests' output in a temporary file", "free some space for such files");
}

}  // namespace

/// A result that was not proven is forgotten, but a failure still explains a flaky verdict.
void RunView::reopen(TestView& test) {
  test.verdict.reset();
  test.cases.clear();
  const auto is_unproven = [&](AttemptId id) { return !is_failure(attempt(id).outcome); };
  std::erase_if(test.attempts, is_unproven);
  for (auto& [suffix, attempts] : attempts_of_cases_[test.id]) std::erase_if(attempts, is_unproven);
}

void RunView::apply(RunEvent event) {
  account_.apply(event);
  if (!presenter && std::holds_alternative<load::Started>(event)) presenter = load_testing().make_presenter();
  if (presenter) presenter->apply(event);

  std::visit(
      Overloaded{
          [&](TestsListed& listed) {
            const auto same = std::ranges::find_if(sources, [&](const SourceView& source) {
              return source.name == listed.source && source.configuration == listed.configuration;
            });
            const auto source = static_cast<std::size_t>(same - sources.begin());
            if (same == sources.end()) sources.push_back({listed.source, listed.configuration});
            for (ListedTest& test : listed.tests)
              tests.push_back({.listed = std::move(test), .source = source, .id = static_cast<TestId>(tests.size())});
          },
          [&](AttemptEnded& ended) { add(std::move(ended)); }, [&](Verdict& verdict) { add(std::move(verdict)); },
          [&](Problem& problem) { problems.push_back(std::move(problem)); },
          [&](Artifact& artifact) { artifacts.push_back(std::move(artifact)); },
          [&](Phase& phase) { phases.push_back(std::move(phase)); },

          [&](Sliced& slices) { sliced = std::move(slices); }, [&](Sharded& shard) { sharded = std::move(shard); },
          [&](RunBegan& began) { rules = std::move(began); },
          [&](const Reopened& reopened) {
            for (const TestId test : reopened.tests) reopen(tests[test]);
          },
          [&](const RunEnded& ended) { end = ended; }, [](const auto&) {}},
      event);
}

void RunView::add(Verdict verdict) {
  TestView& test = tests[verdict.test];
  test.verdict = verdict.outcome;
  test.reason = std::move(verdict.reason);
  std::vector<TestView> cases(verdict.cases.size(), test);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const CaseVerdict& given = verdict.cases[index];
    TestView& one = cases[index];
    one.verdict = given.outcome;
    one.listed.quarantined = given.is_quarantined(test.listed.quarantined);
    one.is_quiet_case = is_failure_or_flaky(verdict.outcome) ? !is_failure_or_flaky(given.outcome) : index > 0;
    if (given.suffix.empty()) continue;
    one.parent = test.listed.name;
    one.listed.name += given.suffix;
    one.attempts = attempts_of_cases_[test.id][given.suffix];
    one.reason = given.outcome == Outcome::not_run && !one.attempts.empty() ? attempt(one.attempts.back()).message : "";
    if (given.outcome == Outcome::not_run && one.reason.empty()) one.reason = "its framework did not run it";
  }
  test.cases = std::move(cases);
}

void RunView::add(AttemptEnded ended) {
  ended.attempt.outcome = outcome_apart_from_cases(ended.attempt);
  std::vector<CaseAttempt> cases = std::exchange(ended.attempt.cases, {});
  StoredAttempt stored{std::move(ended.attempt), ended.test};
  const auto [last, is_first] = last_in_process_.try_emplace({stored.attempt.agent, stored.attempt.host});
  if (!is_first && stored.attempt.host != 0) {
    stored.previous = last->second;
    stored.position = attempts_[last->second].position + 1;
  }
  const Attempt& whole = stored.attempt;
  Seconds elapsed_s = 0;
  for (CaseAttempt& one : cases) {
    Attempt part{one.outcome,
                 one.duration_s,
                 std::move(one.message),
                 std::move(one.output),
                 whole.agent,
                 whole.slot,
                 whole.started_at + std::min(elapsed_s, whole.duration_s),
                 whole.host};
    part.leaked = whole.leaked && whole.own_outcome == Outcome::not_run && &one == &cases.front();
    part.reused_from = whole.reused_from;
    elapsed_s += one.duration_s;
    attempts_of_cases_[ended.test][one.suffix].push_back(
        keep({std::move(part), ended.test, stored.previous, stored.position}));
  }
  last->second = keep(std::move(stored));
  tests[ended.test].attempts.push_back(last->second);
}

AttemptId RunView::keep(StoredAttempt stored) {
  if (stored.attempt.message.size() + stored.attempt.output.size() > longest_text_in_memory) {
    if (!spool_) spool_.reset(platform::open_nameless_file());
    const std::string bytes = encode(stored.attempt);
    check_spool(spool_ && std::fseek(spool_.get(), 0, SEEK_END) == 0);
    stored.spooled_at = std::ftell(spool_.get());
    stored.spooled_size = bytes.size();
    check_spool(std::fwrite(bytes.data(), bytes.size(), 1, spool_.get()) == 1);
    std::string().swap(stored.attempt.message);
    std::string().swap(stored.attempt.output);
  }
  attempts_.push_back(std::move(stored));
  return attempts_.size() - 1;
}

std::vector<std::reference_wrapper<const TestView>> RunView::results() const {
  std::vector<std::reference_wrapper<const TestView>> found;
  found.reserve(result_count());
  for (const TestView& test : tests) {
    if (test.cases.empty()) found.emplace_back(test);
    found.insert(found.end(), test.cases.begin(), test.cases.end());
  }
  return found;
}

const Strings& RunView::artifacts_of(const TestView& test) const {
  return test.is_quiet_case ? test.artifacts : tests[test.id].artifacts;
}

void RunView::cut_short(const std::string& reason) {
  for (RunEvent& event : account_.cut_short(reason, run.id != 0 ? unix_now() - run.created_at : 0))
    apply(std::move(event));
}

Attempt RunView::attempt_in_full(AttemptId id) const {
  const StoredAttempt& stored = attempts_[id];
  if (stored.spooled_size == 0) return stored.attempt;
  std::string bytes(stored.spooled_size, '\0');
  check_spool(std::fseek(spool_.get(), stored.spooled_at, SEEK_SET) == 0 &&
              std::fread(bytes.data(), bytes.size(), 1, spool_.get()) == 1);
  return decode<Attempt>(bytes);
}

std::optional<AttemptId> RunView::evidence_id(const TestView& test) const {
  if (test.attempts.empty()) return std::nullopt;
  const auto failure = std::find_if(test.attempts.rbegin(), test.attempts.rend(),
                                    [&](AttemptId id) { return is_failure(attempt(id).outcome); });
  return failure != test.attempts.rend() ? *failure : test.attempts.back();
}

Attempt RunView::evidence(const TestView& test) const {
  const std::optional<AttemptId> id = evidence_id(test);
  Attempt shown = id ? attempt_in_full(*id) : Attempt{.outcome = test.outcome(), .started_at = run.created_at};
  if (shown.message.empty() || (test.verdict == Outcome::not_run && is_failure(shown.outcome)))
    shown.message = test.reason;
  return shown;
}

std::vector<TestId> RunView::tests_before(AttemptId id, std::size_t most) const {
  std::vector<TestId> before;
  for (auto earlier = attempts_[id].previous; earlier && before.size() < most; earlier = attempts_[*earlier].previous) {
    before.push_back(attempts_[*earlier].test);
  }
  std::ranges::reverse(before);
  return before;
}

std::string RunView::title(const TestView& test) const {
  std::string text = test.listed.name;
  const StringMap& configuration = sources[test.source].configuration;
  if (!configuration.empty()) text += fmt::format(" [{}]", describe(configuration));
  if (test.listed.repetition > 0) text += fmt::format(" #{}", test.listed.repetition);
  return text;
}

std::vector<Problem> RunView::errors() const {
  std::vector<Problem> found = problems;
  std::erase_if(found, [](const Problem& problem) { return problem.severity == Severity::note; });
  return found;
}

}  // namespace muster
