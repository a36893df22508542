#include <gtest/gtest.h>

#include "runners/cargo/libtest.h"

namespace muster {
namespace {

TEST(DocTests, EachStartsWhenAThreadFallsIdle) {
  const std::vector<std::pair<Seconds, std::string>> lines{{10, "running 3 tests"},
                                                           {11, "test lib.rs - b (line 2) ... ok"},
                                                           {13, "test lib.rs - c (line 3) - compile fail ... ok"},
                                                           {17, "test lib.rs - a (line 1) ... ok"},
                                                           {18, "test result: ok."},
                                                           {30, "running 1 test"},
                                                           {34, "test other.rs - a (line 1) ... ok"}};
  std::string output;
  std::map<std::size_t, Seconds> arrivals;
  for (const auto& [time, line] : lines) {
    output += line + "\n";
    arrivals[output.size()] = time;
  }
  std::vector<Seconds> durations;
  for (const CaseResult& result : cargo::read_doc_tests(output, arrivals, 2).cases)
    durations.push_back(result.duration_s);
  EXPECT_EQ(durations, (std::vector<Seconds>{1, 2, 7, 4}));
}

}  // namespace
}  // namespace muster
