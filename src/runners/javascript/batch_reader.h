#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/capture.h"
#include "runners/javascript/node_process.h"

namespace muster::javascript {

/// For a message `file` or `test`.
TestCase listed_test(const Message& message);

/// Passes what a shim says as it runs tests on to the batch.
class BatchReader {
 public:
  /// With no `indexes`, the run is an unlisted one, and the shim's tests are added to the batch.
  BatchReader(Batch& batch, const std::vector<std::size_t>& indexes);

  void read(const Message& message);

  /// The tests that are suspects if the process has died.
  Strings running() const;

  /// After an order that broke off, gives each test what its cases had printed.
  void keep_last_words();

  /// After an unlisted run that broke off, leaves the tests that are neither running nor done to be listed.
  void withdraw_waiting_tests();

 private:
  struct Test {
    std::size_t index = 0;
    std::optional<Seconds> running_since;
    Seconds duration_s = 0;
    Capture said;  ///< By cases that have no result yet.
    bool has_cases = false;
    bool has_result = false;
  };

  void read_of_test(Test& test, const Message& message);
  void read_of_other_test(const Message& message);
  void finish(Test& test, const Message& message);

  Batch& batch_;
  bool is_unlisted_;
  std::map<std::string, Test> tests_;
};

}  // namespace muster::javascript
