#pragma once

#include <functional>
#include <map>
#include <set>

#include "reuse/records/record.h"
#include "runners/runner.h"

namespace muster::reuse {

/// Gives a host some tests that have been taken from a batch, and keeps what it says of them while passing that on.
class UnitBatch final : public Batch {
 public:
  /// `is_hindered` says whether being watched may be the cause of some output. From then on nothing is passed on.
  UnitBatch(Batch& batch, std::vector<std::size_t> indexes, std::function<bool(std::string_view)> is_hindered)
      : batch_(batch), indexes_(std::move(indexes)), is_hindered_(std::move(is_hindered)) {}

  /// Runs the tests in a new host, and closes that.
  HostEnd run_in(Runner& runner, const Slot& slot);

  /// The tests that must run again, unwatched. Nothing if the watching did no harm.
  std::optional<std::vector<std::size_t>> withheld();

  bool has_failure() const { return has_failure_; }
  std::optional<std::size_t> first_failed() const { return first_failed_; }
  bool has_ended_well() const { return !has_failure_ && !is_stopped_ && results_.size() == indexes_.size(); }
  std::vector<RecordedTest> take_results() { return std::move(results_); }

  bool wait(platform::Handles handles, Seconds at_most) override;
  void fail(std::string message, std::string output) override;
  void note(std::string message) override { batch_.note(std::move(message)); }
  std::optional<std::size_t> take_next() override;
  const TestCase& test(std::size_t index) const override { return batch_.test(index); }
  Seconds time_limit_s(std::size_t index) const override { return batch_.time_limit_s(index); }
  unsigned slots() const override { return batch_.slots(); }
  void started(std::size_t index) override;
  void printed(std::size_t index, std::string_view bytes) override;
  void attach(std::optional<std::size_t> index, const fs::path& file) override { batch_.attach(index, file); }
  void ended(std::size_t index) override { batch_.ended(index); }
  void case_finished(std::size_t index, const CaseResult& result) override;
  void finished(std::size_t index, TestResult result) override;
  void fixture_ran(Seconds started_at, Seconds duration_s) override { batch_.fixture_ran(started_at, duration_s); }
  void heard_from_host() override { batch_.heard_from_host(); }
  void new_process() override { batch_.new_process(); }
  void doubt_exit_status() override { batch_.doubt_exit_status(); }

 private:
  struct Running {
    RecordedTest result;
    Seconds since = steady_now();
    std::string first_output;
  };

  bool withholds(std::string_view said);

  Batch& batch_;
  std::vector<std::size_t> indexes_;
  std::function<bool(std::string_view)> is_hindered_;
  std::size_t taken_ = 0;
  std::map<std::size_t, Running> running_;
  std::set<std::size_t> finished_;
  std::vector<RecordedTest> results_;
  std::optional<std::size_t> first_failed_;
  bool has_failure_ = false;
  bool is_stopped_ = false;
  bool is_withholding_ = false;
};

/// Gives a test the result that it had in `run`.
void report_reused(Batch& batch, std::size_t index, const RecordedTest& recorded, std::int64_t run);

}  // namespace muster::reuse
