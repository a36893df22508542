// What test programs of Go and Rust print. For Rust, output and the log file take turns, parted by byte 1.
// Sources: runners/go/transcript runners/cargo/libtest platform/* platform/posix/*

#include <array>

#include "fuzz.h"
#include "runners/cargo/libtest.h"
#include "runners/go/transcript.h"

namespace muster {
namespace {

class TwoTests final : public Batch {
 public:
  bool wait(platform::Handles /*handles*/, Seconds /*at_most*/) override { return true; }
  void fail(std::string message, std::string /*output*/) override { require(!message.empty()); }
  void note(std::string message) override { require(!message.empty()); }
  std::optional<std::size_t> take_next() override { return std::nullopt; }
  const TestCase& test(std::size_t index) const override { return tests_.at(index); }
  unsigned slots() const override { return 1; }
  void started(std::size_t index) override { require(index < tests_.size()); }
  void printed(std::size_t index, std::string_view /*bytes*/) override { require(index < tests_.size()); }
  void attach(std::optional<std::size_t> /*index*/, const fs::path& /*file*/) override {}
  void ended(std::size_t index) override { require(index < tests_.size()); }
  void new_process() override {}
  void finished(std::size_t /*index*/, TestResult result) override { has_a_pass |= result.outcome == Outcome::passed; }

  bool has_a_pass = false;

 private:
  std::array<TestCase, 2> tests_{{{.name = "a"}, {.name = "b"}}};
};

}  // namespace

void fuzz(std::string_view input) {
  const platform::ExitStatus status{.code = static_cast<int>(input.size() % 2)};
  TwoTests for_go;
  go::Transcript printed(for_go, {0, 1});
  printed.add(input);
  printed.end(status);
  require(!for_go.has_a_pass || contains(input, "--- PASS"));

  cargo::read_doc_tests(std::string(input), {{input.size() / 2, 1}}, 2);
  TwoTests for_rust;
  cargo::Transcript transcript(for_rust, {0, 1}, 1 + (input.size() / 2 % 2));
  std::string log;
  while (!input.empty()) {
    const std::string_view output = take_part(input, '\1');
    const std::string_view more = take_part(input, '\1');
    log += more;
    transcript.add(output, more);
  }
  transcript.end(status);
  // No output can make a test pass.
  require(!for_rust.has_a_pass || contains(log, "ok "));
}

}  // namespace muster
