#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/capture.h"
#include "formats/xml.h"
#include "platform/fork_servers.h"
#include "runners/sanitizer_watch.h"
#include "runners/xml_stream/case_report.h"
#include "runners/xml_stream/dialect.h"

namespace muster::xml_stream {
namespace {

// The report is a file, which no stray print can corrupt. A file cannot be waited on, so it is looked at this often.
constexpr Seconds shortest_pause_s = 0.002;
constexpr Seconds longest_pause_s = 0.025;

// What a test printed may still be in the program's buffer when it ends, so a failure waits this long for it.
constexpr Seconds failure_delay_s = 0.25;

constexpr std::string_view case_start = "<TestCase ";
constexpr std::string_view case_end = "</TestCase>";

/// The length of the tag that `xml` starts with, or 0 if it is not all there. A quoted value may hold ">".
std::size_t tag_length(std::string_view xml) {
  bool quoted = false;
  for (std::size_t at = 0; at < xml.size(); ++at) {
    if (xml[at] == '"') quoted = !quoted;
    if (xml[at] == '>' && !quoted) return at + 1;
  }
  return 0;
}

/// The `failures` of the last element that starts with `tag`.
int failures_in(std::string_view summary, std::string_view tag) {
  constexpr std::string_view attribute = " failures=\"";
  const std::size_t at = summary.find(attribute, summary.rfind(tag));
  if (at == std::string_view::npos) return 0;
  const std::string_view rest = summary.substr(at + attribute.size());
  return static_cast<int>(std::clamp(parse_number(rest.substr(0, rest.find('"'))).value_or(0), 0.0, 1e6));
}

/// Follows one run of a program, and tells a Batch what became of its tests.
class Transcript {
 public:
  Transcript(Batch& batch, const std::vector<std::size_t>& indexes, const Dialect& dialect)
      : batch_(batch), dialect_(dialect), alone_(indexes.size() == 1) {
    for (const std::size_t index : indexes) {
      const TestCase& test = batch.test(index);
      expected_.emplace(test.selector.empty() ? test.name : test.selector, index);
    }
  }

  /// `output` must have been read before `xml`. Nothing says which test printed it, so each that may have gets it.
  void advance(std::string_view output, std::string_view xml) {
    const std::optional<std::size_t> was_running = running_;
    if (was_running) batch_.printed(*was_running, output);
    read(xml);
    if (running_ && running_ != was_running) batch_.printed(*running_, output);
    if (!running_) outside_.append(output);
    for (Held& held : held_) {
      if (output.empty() || held.index == was_running) continue;
      if (!alone_ && !std::exchange(held.warned, true)) {
        batch_.printed(held.index, "[printed by this test, or by others in its process]\n");
      }
      batch_.printed(held.index, output);
    }
    release_held(steady_now() - failure_delay_s);
  }

  /// `explained` says that the run has been failed for the status already.
  HostEnd finish(const platform::ExitStatus& status, bool explained) {
    release_held(never);
    const bool complete = contains(unread_, "</Catch") || contains(unread_, "</doctest>");
    if (!complete || dying_) return {false, describe(status), running_ ? "" : outside_.take()};
    if (!explained && !is_frameworks_own(status)) {
      batch_.fail(fmt::format("the program {} after its tests had ended", describe(status)), outside_.take());
    } else if (tally_.failures() == 0 && failures_in(unread_, "<OverallResultsTestCases ") > 0) {
      batch_.fail("doctest counted a failure that no test reported", outside_.take());
    } else if (tally_.failures() == 0 && contains(unread_, "</Catch") && failures_in(unread_, "<OverallResults ") > 0) {
      batch_.fail("Catch2 counted a failed assertion that belongs to no test, as one in a listener does",
                  outside_.take());
    } else if (!explained && !status.succeeded() && tally_.failures() > 0) {
      batch_.doubt_exit_status();
    }
    return {};
  }

 private:
  struct Held {
    std::size_t index;
    TestResult result;
    Seconds since;
    bool warned = false;
  };

  /// Whether the framework gives this status for these results. doctest is told to give 0 whatever they are.
  bool is_frameworks_own(const platform::ExitStatus& status) const {
    if (status.succeeded()) return true;
    if (status.signal != 0 || contains(unread_, "</doctest>")) return false;
    // Catch2 3 exits with 2 when it ran nothing, and with 4 when it skipped everything.
    if (tally_.failures() == 0) {
      return tally_.total() == tally_[Outcome::skipped] && status.code == (tally_.total() > 0 ? 4 : 2);
    }
    // Newer versions have one status for failures. Older ones count assertions, and tests that should have failed.
    constexpr int failure_status = 42;
    constexpr int greatest_status = 255;
    if (status.code == failure_status && contains(unread_, "</Catch2TestRun>")) return true;
    const int failures = failures_in(unread_, "<OverallResults ");
    return status.code >= std::min(failures, greatest_status) && status.code <= failures + failed_otherwise_;
  }

  /// A retry, or the rest of a broken batch, runs lookalikes again. They were selected, and have their results.
  bool is_selected_lookalike(const std::string& name) const {
    const std::string other = lower(name);
    return std::ranges::any_of(expected_, [&](const auto& expected) {
      const TestCase& test = batch_.test(expected.second);
      const std::string asked = lower(name_in_program(test));
      return !test.together.empty() && (asked == other || (dialect_.is_loose(asked) && dialect_.selects(asked, other)));
    });
  }

  /// "<" is escaped everywhere but in tags, so searching for them is exact.
  void read(std::string_view xml) {
    const std::size_t searched = unread_.size() - std::min(unread_.size(), case_end.size());
    unread_ += xml;
    std::string_view rest = unread_;
    for (std::size_t from = searched;; from = 0) {
      if (!in_case_) {
        const std::size_t start = rest.find(case_start);
        const std::size_t length = start == std::string_view::npos ? 0 : tag_length(rest.substr(start));
        if (length == 0) break;
        rest.remove_prefix(start);
        // doctest writes an empty element for each test that it leaves out.
        if (rest[length - 2] == '/') {
          rest.remove_prefix(length);
          continue;
        }
        start_case(rest.substr(0, length));
        from = 0;
      }
      const std::size_t end = rest.find(case_end, from);
      if (end == std::string_view::npos) break;
      end_case(read_case(rest.substr(0, end + case_end.size())));
      rest.remove_prefix(end + case_end.size());
    }
    unread_.erase(0, unread_.size() - rest.size());
  }

  void start_case(std::string_view tag) {
    // Only a child that the last test forked had died, but that test's verdict went with it.
    if (running_) batch_.finished(*running_, {.outcome = Outcome::crashed, .message = "a process that it forked died"});
    const XmlDocument document(std::string(tag) + std::string(case_end), "the program's report");
    const XmlElement test = document.root();
    const std::string name = test.attribute("name");
    const std::string place = test.attribute("filename") + ":" + test.attribute("line");
    auto found = expected_.find(twin_key(name, place, seen_[twin_key(name, place, 0)]++));
    if (found == expected_.end()) found = expected_.find(name);
    running_ = found == expected_.end() ? std::nullopt : std::optional(found->second);
    if (running_) {
      batch_.started(*running_);
    } else if (!is_selected_lookalike(name)) {
      batch_.fail(
          "the program ran a test that was not asked for; its main may add filters, or two names may be too alike",
          name);
    }
    case_name_ = name;
    in_case_ = true;
  }

  void end_case(CaseReport report) {
    in_case_ = false;
    dying_ = report.fatal;
    tally_.add(report.result.outcome);
    if (report.assertions_held) ++failed_otherwise_;
    if (!running_) {
      if (is_failure(report.result.outcome))
        batch_.fail(case_name_ + " ran unasked, and failed", report.result.message);
      return;
    }
    batch_.printed(*running_, report.output);
    if (dying_) {
      batch_.printed(*running_, report.result.message + "\n");
      return;
    }

    if (alone_ || is_failure(report.result.outcome)) {
      batch_.ended(*running_);
      held_.push_back({*running_, std::move(report.result), steady_now()});
    } else {
      release_if_held(*running_);
      batch_.finished(*running_, std::move(report.result));
    }
    running_.reset();
  }

  /// A name can run twice, and a later pass must not get ahead of a failure.
  void release_if_held(std::size_t index) {
    if (std::ranges::find(held_, index, &Held::index) != held_.end()) release_held(never);
  }

  void release_held(Seconds until) {
    const auto kept = std::ranges::find_if(held_, [&](const Held& held) { return held.since > until; });
    for (auto held = held_.begin(); held != kept; ++held) batch_.finished(held->index, std::move(held->result));
    held_.erase(held_.begin(), kept);
  }

  Batch& batch_;
  const Dialect& dialect_;
  bool alone_;
  std::unordered_map<std::string, std::size_t> expected_;
  std::unordered_map<std::string, std::size_t> seen_;
  std::string unread_;
  std::optional<std::size_t> running_;
  std::vector<Held> held_;

  Capture outside_;
  Tally tally_;               ///< Lookalikes that nobody asked for count too, as they do in the exit status.
  int failed_otherwise_ = 0;  ///< Tests that failed though their assertions held.
  std::string case_name_;
  bool in_case_ = false;
  bool dying_ = false;
};

class XmlHost final : public Host {
 public:
  XmlHost(platform::Command program, const Dialect& dialect, const Slot& slot)
      : program_(std::move(program)),
        dialect_(dialect),
        launcher_(slot.launcher),
        fork_servers_(slot.scratch, slot.may_fork),
        report_(slot.scratch / "report.xml") {}

  HostEnd run(Batch& batch) override {
    std::vector<std::size_t> indexes;
    Strings names;
    for (std::size_t bytes = 0; bytes < dialect_.most_name_bytes; bytes += names.back().size() + 1) {
      const std::optional<std::size_t> index = batch.take_next();
      if (!index) break;
      indexes.push_back(*index);
      names.push_back(name_in_program(batch.test(*index)));
    }
    if (indexes.empty()) return {};
    platform::Command command = program_;
    fs::remove(report_);
    reported_ = 0;
    dialect_.prepare(command, names, report_);
    fork_servers_.offer(command);

    Transcript transcript(batch, indexes, dialect_);
    SanitizerWatch sanitizers(command);
    platform::Process process = launcher_.start(command);
    for (Seconds pause = shortest_pause_s; !process.status() && batch.wait(process.handles(), pause);) {
      pause = catch_up(process, transcript, sanitizers) ? shortest_pause_s : std::min(2 * pause, longest_pause_s);
    }
    const platform::ExitStatus status = process.kill();
    while (catch_up(process, transcript, sanitizers)) {
    }
    if (status.leaked) batch.note("a test leaked processes, which were killed");
    return transcript.finish(status, !status.succeeded() && sanitizers.report(batch, process.id()));
  }

 private:
  /// False if there was nothing new.
  bool catch_up(platform::Process& process, Transcript& transcript, SanitizerWatch& sanitizers) {
    std::string output;
    process.output().read(output);
    sanitizers.add(output);
    std::error_code not_yet;
    const std::uintmax_t size = fs::file_size(report_, not_yet);
    const std::string xml = !not_yet && size > reported_ ? read_file_part(report_, reported_, size - reported_) : "";
    reported_ += xml.size();
    transcript.advance(output, xml);
    return !output.empty() || !xml.empty();
  }

  platform::Command program_;
  const Dialect& dialect_;
  Launcher& launcher_;
  platform::ForkServers fork_servers_;
  fs::path report_;
  std::uintmax_t reported_ = 0;
};

}  // namespace

std::unique_ptr<Host> open_host(platform::Command program, const Dialect& dialect, const Slot& slot) {
  return std::make_unique<XmlHost>(std::move(program), dialect, slot);
}

}  // namespace muster::xml_stream
