#pragma once

// A Node.js process that runs one of the shims. Its channel works as pytest's does, with these messages:
//
// To it          start SLOT SCRATCH ARTIFACTS TOP ARGUMENT..., and then any of these, each answered at its end by
// `done`:
//                list, run all|some|part|sequence|one WORKERS SELECTOR..., combine FILE..., finish
// As it lists    sharing slots|machines|none, coverage divisible|whole, thresholds, optional (there may be no tests),
//                file NAME SETTING, test NAME SELECTOR GROUP TOGETHER PROJECT TAG...
// As it runs     test ... (for each test, under `run all` with no selectors), started NAME, printed NAME TEXT,
//                said NAME TEXT (by a case, whose result will repeat it),
//                attach NAME FILE, case NAME CASE OUTCOME SECONDS MESSAGE OUTPUT, ended NAME,
//                finished NAME OUTCOME MESSAGE [SECONDS], doubt, abandoned MESSAGE (no further test will run)
// As it combines unmerged REASON
// At any time    error MESSAGE [OUTPUT], note TEXT
//
// A file is selected by its name. Its SETTING stands for what the listing found that bears on how the file runs.
// `run part` leaves a line in SCRATCH/coverage-part, and `combine` takes files of such lines.

#include <functional>
#include <string>

#include "base/capture.h"
#include "runners/javascript/tool.h"
#include "runners/pytest/channel.h"
#include "runners/runner.h"

namespace muster::javascript {

using pytest::Channel;
using pytest::Message;

class NodeProcess {
 public:
  using OnMessage = std::function<void(const Message&)>;
  using OnOutput = std::function<void(std::string_view)>;

  /// Throws Unavailable if this agent has no `node`.
  NodeProcess(const Tool& tool, const SuiteContext& context, const Slot& slot);

  /// Gives an order, and passes on what comes until it is done. Errors and notes go to `job`. False if the process
  /// ended first, or the job stopped it.
  bool order(const Strings& fields, Job& job, const OnMessage& on_message, const OnOutput& on_output = {});

  /// Ends it in good order, and reports any failure of that.
  void finish(Job& job);

  /// Ends the process after an order that was not done.
  HostEnd broken_end() { return {false, describe(process_.kill()), output_.take()}; }

 private:
  void read_output(const OnOutput& on_output);

  Channel channel_;
  platform::Process process_;
  Capture output_;  ///< Since the last order.
};

}  // namespace muster::javascript
