#include "runners/second_opinion.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace muster {
namespace {

class RepeatedBatch final : public Batch {
 public:
  RepeatedBatch(Batch& batch, const std::vector<std::size_t>& indexes) : batch_(batch), indexes_(indexes) {}

  bool wait(platform::Handles handles, Seconds at_most) override { return batch_.wait(std::move(handles), at_most); }
  void fail(std::string message, std::string output) override { batch_.fail(std::move(message), std::move(output)); }
  void note(std::string message) override { batch_.note(std::move(message)); }

  std::optional<std::size_t> take_next() override {
    return taken_ < indexes_.size() ? std::optional(indexes_[taken_++]) : std::nullopt;
  }

  const TestCase& test(std::size_t index) const override { return batch_.test(index); }
  unsigned slots() const override { return batch_.slots(); }

  // A finished test cannot be started, but its end renews the host's time limit.
  void started(std::size_t index) override { batch_.ended(index); }
  void ended(std::size_t index) override { batch_.ended(index); }
  void finished(std::size_t index, TestResult result) override { batch_.finished(index, std::move(result)); }

  void printed(std::size_t /*index*/, std::string_view /*bytes*/) override {}
  void attach(std::optional<std::size_t> /*index*/, const fs::path& /*file*/) override {}
  void new_process() override {}

 private:
  Batch& batch_;
  const std::vector<std::size_t>& indexes_;
  std::size_t taken_ = 0;
};

}  // namespace

bool sounds_like_a_failure(std::string_view last_words) {
  constexpr std::array words{"fail", "error", "fatal", "leak", "lost", "left", "not ", "unable"};
  const std::string text = lower(last_words);
  return std::ranges::any_of(words, [&](const char* word) { return contains(text, word); });
}

void get_second_opinion(Host& host, Batch& batch, const std::vector<std::size_t>& passed) {
  if (passed.empty()) return;
  RepeatedBatch repeated(batch, passed);
  if (HostEnd end = host.run(repeated); !end.orderly) {
    batch.fail(fmt::format("the program {} when its passing tests were run again to check its end", end.how),
               std::move(end.output));
  }
}

}  // namespace muster
