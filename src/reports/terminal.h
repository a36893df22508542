#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "reports/precedents.h"
#include "reports/run_view.h"
#include "reports/screen.h"

namespace muster {

enum class Detail : std::uint8_t { quiet, normal, verbose };

/// Tells a person how a run goes.
class Terminal {
 public:
  /// `remote` decides whether agents are named, and how suggested commands are written.
  Terminal(const RunView& view, Screen& screen, Detail detail, bool remote)
      : view_(view), screen_(screen), detail_(detail), remote_(remote) {}

  /// Prints whatever the view has gained since the last call, and redraws the progress.
  void update(const std::optional<Progress>& progress);
  void test_settled(TestId id);
  void attempt_ended(TestId id);

  void summarise(const Precedents& precedents = {});
  void show_slices(const Sliced& sliced);

 private:
  void announce();
  void print_labelled(Colour colour, std::string_view label, std::string_view text);
  void print_result(const TestView& test, Colour colour, std::string_view label, const Attempt& attempt);
  void print_verdict(const TestView& test, const Attempt& attempt);
  void print_block(std::string_view text, std::size_t most_lines);
  void print_evidence(const Attempt& attempt, std::size_t most_lines);
  void print_problem(const Problem& problem);
  void print_earlier_try(const TestView& test, std::size_t number);
  void print_settled(const TestView& test);
  void print_failures(const Precedents& precedents);
  void print_replay_hint(const TestView& test);
  void print_why_hint();
  void print_not_run();
  std::string counts() const;
  Strings status(const Progress& progress) const;

  const RunView& view_;
  Screen& screen_;
  Detail detail_;
  bool remote_;
  Seconds began_ = steady_now();
  Seconds last_line_at_ = began_;
  std::string wait_shown_;
  bool announced_ = false;
  std::size_t problems_shown_ = 0;
};

}  // namespace muster
