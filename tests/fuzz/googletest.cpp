// The input is a program's events and output, in turns parted by byte 1; or its JSON report.
// Sources: runners/googletest/transcript runners/googletest/json_report files/glob
// Sources: platform/* platform/posix/*

#include <array>

#include "fuzz.h"
#include "runners/googletest/json_report.h"
#include "runners/googletest/transcript.h"

namespace muster {
namespace {

class CheckedBatch final : public Batch {
 public:
  explicit CheckedBatch(const std::string& events) : events_(events) {}

  bool wait(platform::Handles /*handles*/, Seconds /*at_most*/) override { return true; }
  void fail(std::string message, std::string /*output*/) override { require(!message.empty()); }
  void note(std::string message) override { require(!message.empty()); }
  std::optional<std::size_t> take_next() override { return std::nullopt; }
  const TestCase& test(std::size_t index) const override { return tests_.at(index); }
  unsigned slots() const override { return 1; }
  void started(std::size_t index) override { started_.at(index) = true; }
  void printed(std::size_t index, std::string_view /*bytes*/) override { require(started_.at(index)); }
  void attach(std::optional<std::size_t> /*index*/, const fs::path& /*file*/) override {}
  void ended(std::size_t index) override { require(started_.at(index)); }
  void new_process() override {}

  /// No output can make a test pass.
  void finished(std::size_t index, TestResult result) override {
    require(result.outcome != Outcome::passed || (started_.at(index) && contains(events_, "&passed=1")));
  }

 private:
  const std::string& events_;
  std::array<TestCase, 2> tests_{{{.name = "S.A", .group = "S"}, {.name = "S.B", .group = "S"}}};
  std::array<bool, 2> started_{};
};

}  // namespace

void fuzz(std::string_view input) {
  unless_refused([&] { googletest::read_json_report(input); });
  std::string events;
  CheckedBatch batch(events);
  googletest::Transcript transcript(batch, {0, 1});
  const platform::ExitStatus status{.code = static_cast<int>(input.size() % 2)};
  while (!input.empty()) {
    const std::string_view more = take_part(input, '\1');
    events += more;
    transcript.events() += more;
    transcript.output() += take_part(input, '\1');
    transcript.advance();
  }
  transcript.finish({status}, {});
}

}  // namespace muster
