#include "runners/javascript/batch_reader.h"

#include <utility>

#include "model/traits.h"

namespace muster::javascript {
namespace {

Outcome outcome_of_word(const std::string& word) { return outcome_named(word).value_or(Outcome::failed); }

}  // namespace

TestCase listed_test(const Message& message) {
  const std::string& name = message.text(0);
  if (message.is("file")) return {.name = name, .selector = message.text(1), .group = name, .case_separator = " > "};
  TestCase test{name, message.text(1), message.text(2), message.text(3), {{"Project", message.text(4)}}};
  if (!message.text(4).empty()) test.properties.push_back({project_trait, message.text(4)});
  for (std::size_t field = 5; field < message.size(); ++field)
    test.properties.push_back({"TestCategory", message.text(field)});
  return test;
}

BatchReader::BatchReader(Batch& batch, const std::vector<std::size_t>& indexes)
    : batch_(batch), is_unlisted_(indexes.empty()) {
  for (const std::size_t index : indexes) tests_[batch.test(index).name].index = index;
}

void BatchReader::read(const Message& message) {
  if (message.is("doubt")) {
    batch_.doubt_exit_status();
  } else if (message.is("abandoned")) {
    for (auto& [name, test] : tests_) {
      if (!std::exchange(test.has_result, true))
        batch_.finished(test.index, {.outcome = Outcome::not_run, .message = message.text(0)});
    }
  } else if (const auto found = tests_.find(message.text(0)); found != tests_.end()) {
    read_of_test(found->second, message);
  } else if (message.is("test") && is_unlisted_) {
    tests_[message.text(0)].index = batch_.add(listed_test(message));
  } else {
    read_of_other_test(message);
  }
}

void BatchReader::read_of_test(Test& test, const Message& message) {
  if (message.is("ended") || message.is("finished")) {
    if (const auto since = std::exchange(test.running_since, std::nullopt)) test.duration_s += steady_now() - *since;
  }
  if (message.is("started")) {
    test.running_since = test.running_since.value_or(steady_now());
    batch_.started(test.index);
  } else if (message.is("printed")) {
    batch_.printed(test.index, message.text(1));
  } else if (message.is("said")) {
    test.said.append(message.text(1));
  } else if (message.is("attach")) {
    batch_.attach(test.index, message.text(1));
  } else if (message.is("case")) {
    test.has_cases = true;
    test.said.take();
    batch_.case_finished(test.index, {message.text(1), outcome_of_word(message.text(2)), message.number(3),
                                      message.text(4), message.text(5)});
  } else if (message.is("ended")) {
    batch_.ended(test.index);
  } else if (message.is("finished")) {
    finish(test, message);
  }
}

/// Playwright runs the projects that a batch depends on, whichever batch their tests belong to.
void BatchReader::read_of_other_test(const Message& message) {
  batch_.heard_from_host();
  if (message.is("finished") && is_failure(outcome_of_word(message.text(1))))
    batch_.fail(message.text(0) + " failed while it was run for other tests", message.text(2));
}

void BatchReader::finish(Test& test, const Message& message) {
  TestResult result{outcome_of_word(message.text(1)), parse_number(message.text(3)).value_or(test.duration_s),
                    message.text(2)};
  if (is_failure(result.outcome)) result.own_outcome = result.outcome;
  // A file passes only by its cases.
  if (result.outcome == Outcome::passed && !test.has_cases && !batch_.test(test.index).case_separator.empty())
    result = {.outcome = Outcome::skipped, .duration_s = test.duration_s, .message = "it has no tests"};
  test.has_result = true;
  batch_.printed(test.index, test.said.take());
  batch_.finished(test.index, std::move(result));
}

Strings BatchReader::running() const {
  Strings names;
  for (const auto& [name, test] : tests_) {
    if (test.running_since) names.push_back(name);
  }
  return names;
}

void BatchReader::keep_last_words() {
  for (auto& [name, test] : tests_) {
    if (test.running_since) batch_.printed(test.index, test.said.take());
  }
}

void BatchReader::withdraw_waiting_tests() {
  for (const auto& [name, test] : tests_) {
    if (!test.has_result && !test.running_since) batch_.withdraw(test.index);
  }
}

}  // namespace muster::javascript
