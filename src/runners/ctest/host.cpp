#include "runners/ctest/host.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/fork_servers.h"
#include "runners/ctest/command.h"
#include "runners/ctest/expressions.h"
#include "runners/ctest/listing.h"
#include "runners/ctest/project/json_files.h"
#include "runners/ctest/resources.h"
#include "runners/ctest/verdict.h"
#include "runners/follow.h"
#include "runners/sanitizer_watch.h"

namespace muster::ctest {
namespace {

constexpr std::size_t most_output_searched = std::size_t{256} << 20;
constexpr std::size_t output_kept_for_advice = 4096;
constexpr std::string_view output_is_held =
    "\nThe command has ended, but a process that it started holds its output open, and CTest waits for that too.\n";

/// TIMEOUT_AFTER_MATCH: once a line matches, a new limit starts in place of TIMEOUT.
class LimitAfterMatch {
 public:
  explicit LimitAfterMatch(const Entry& entry) : after_match_s_(entry.number("TIMEOUT_AFTER_MATCH").value_or(0)) {
    if (after_match_s_ <= 0) return;
    patterns_ = std::span(entry.list("TIMEOUT_AFTER_MATCH")).subspan(1);
    limit_s_ = entry.number("TIMEOUT").value_or(0);
    if (limit_s_ > 0) deadline_ = steady_now() + limit_s_;
  }

  void see(std::string_view output) {
    if (patterns_.empty() || !first_match(patterns_, output)) return;
    patterns_ = {};
    limit_s_ = after_match_s_;
    deadline_ = steady_now() + limit_s_;
  }

  bool is_watching() const { return !patterns_.empty(); }
  const Seconds& deadline() const { return deadline_; }
  Seconds limit_s() const { return limit_s_; }

 private:
  Seconds after_match_s_;
  std::span<const std::string> patterns_;
  Seconds limit_s_ = 0;
  Seconds deadline_ = never;
};

/// For CTest a test lasts until all its processes have closed its output. False if time ran out first.
template <class Sink>
bool read_to_end(platform::Stream& output, Job& job, Sink sink, const Seconds& deadline) {
  while (output.is_open() && steady_now() < deadline && job.wait({output.handle()}, deadline - steady_now())) {
    if (std::string chunk; output.read(chunk) > 0) sink(chunk);
  }
  return !output.is_open();
}

class EntryHost final : public Host {
 public:
  EntryHost(const SuiteContext& context, Slot slot, MergeAdvice& advice, Leftovers& leftovers)
      : context_(context),
        slot_(std::move(slot)),
        advice_(advice),
        leftovers_(leftovers),
        fork_servers_(slot_.scratch, slot_.may_fork) {}

  HostEnd run(Batch& batch) override {
    while (const std::optional<std::size_t> index = batch.take_next()) {
      try {
        Entry entry = unpack(batch.test(*index).selector).at(0);
        if (entry.command.empty() && entry.has("DEPENDS")) find_command_again(entry, batch);
        if (entry.has(generated_resources_property))
          entry.properties[resources_property] = resources_in(entry.list(generated_resources_property));
        std::optional<TestResult> result = run_entry(entry, batch, *index);
        if (!result) {
          fail_if_clean_up(batch, *index, "it ran out of time");
          return {.orderly = false};
        }
        if (result->outcome == Outcome::passed && entry.has("GENERATED_RESOURCE_SPEC_FILE"))
          resources_in(entry.list("GENERATED_RESOURCE_SPEC_FILE"));
        finish(batch, *index, std::move(*result));
      } catch (const Unavailable&) {
        throw;
      } catch (const Error& error) {
        finish(batch, *index, {.message = error.what()});
      }
    }
    return {};
  }

 private:
  /// A fixture's clean-up is a tear-down, whose failure no retry or quarantine forgives.
  static void fail_if_clean_up(Batch& batch, std::size_t index, const std::string& why) {
    const TestCase& test = batch.test(index);
    if (unpack(test.selector).at(0).has("FIXTURES_CLEANUP"))
      batch.fail(fmt::format("the clean-up {} failed", test.name), why);
  }

  static void finish(Batch& batch, std::size_t index, TestResult result) {
    if (is_failure(result.outcome)) fail_if_clean_up(batch, index, result.message);
    batch.finished(index, std::move(result));
  }

  /// Throws if the file is missing or malformed.
  Strings resources_in(const Strings& file) const { return read_resource_file(context_.paths.rewrite(file.front())); }

  /// An earlier test may have built the program since the listing.
  void find_command_again(Entry& entry, Job& job) const {
    const auto cannot_look = [&](const char* lack) {
      return Unavailable(
          fmt::format("the program of {} is not built yet, and finding it later takes {}", entry.name, lack),
          "build it before the run");
    };
    if (!has_clients_paths(context_, slot_)) throw cannot_look("a mount namespace");
    platform::Command command;
    try {
      command = listing_command(slot_.launcher, context_.suite, slot_.environment);
    } catch (const Error&) {
      throw cannot_look("ctest");
    }
    const platform::Completed listing = run_keeping_output(slot_.launcher, command, job);
    for (Entry& listed : entries_from(listing, context_.suite)) {
      if (listed.name == entry.name) entry.command = std::move(listed.command);
    }
  }

  /// Nothing if the agent stopped it.
  std::optional<TestResult> run_entry(const Entry& entry, Batch& batch, std::size_t index) {
    platform::Command command = command_for(entry, context_, slot_);
    const ResourceGrant resources(entry, batch, index);
    if (!resources.granted()) return std::nullopt;
    resources.describe_in(command.environment);

    batch.new_process();
    batch.started(index);
    const Seconds began = steady_now();
    LimitAfterMatch limit(entry);
    SanitizerWatch sanitizers(command);
    command.spares_leftovers = true;
    if (discovered_.has(entry, command.arguments.front())) fork_servers_.offer(command);
    auto running = std::make_unique<TestProcess>(slot_.launcher, command);
    platform::Process& process = running->process;
    std::string output;
    const bool keeps_all = is_judged_by_output(entry) || limit.is_watching();
    const auto on_output = [&](std::string_view bytes) {
      batch.printed(index, bytes);
      sanitizers.add(bytes);
      if (!keeps_all && output.size() > output_kept_for_advice) return;
      if (output.size() > most_output_searched)
        throw Error("it printed too much to search for its regular expressions");
      const std::size_t line_start = limit.is_watching() ? output.rfind('\n') + 1 : 0;
      output += bytes;
      if (!limit.is_watching()) return;
      for (const std::string& line : split(std::string_view(output).substr(line_start), '\n')) limit.see(line);
    };
    const bool exited = follow(process, batch, on_output, limit.deadline());
    const bool ended = exited && read_to_end(process.output(), batch, on_output, limit.deadline());
    if (exited && !ended) batch.printed(index, output_is_held);
    if (!ended && steady_now() < limit.deadline()) return std::nullopt;

    advice_.add(entry, steady_now() - began, output);
    // The patterns know the client's paths.
    TestResult result = ended ? judge(entry, process.kill(), context_.paths.restore(std::move(output)))
                              : TestResult{.outcome = Outcome::timed_out,
                                           .message = "timed out after " + format_duration(limit.limit_s())};
    if (is_failure(result.outcome) && !entry.has("WILL_FAIL")) sanitizers.report(batch, process.id());
    if (ended && process.kill().leaked && entry.has(awaited_property)) {
      result.leaked = false;
      leftovers_.keep(std::move(running));
    }
    attach(entry.list("ATTACHED_FILES"), command.directory, batch, index);
    if (is_failure(result.outcome)) attach(entry.list("ATTACHED_FILES_ON_FAIL"), command.directory, batch, index);
    return result;
  }

  void attach(const Strings& files, const fs::path& directory, Batch& batch, std::size_t index) const {
    for (const std::string& file : files) {
      const fs::path path = directory / context_.paths.rewrite(file);
      if (fs::is_regular_file(path)) batch.attach(index, path);
    }
  }

  const SuiteContext& context_;
  Slot slot_;
  MergeAdvice& advice_;
  Leftovers& leftovers_;
  DiscoveredCases discovered_;
  platform::ForkServers fork_servers_;
};

}  // namespace

std::unique_ptr<Host> open_entry_host(const SuiteContext& context, const Slot& slot, MergeAdvice& advice,
                                      Leftovers& leftovers) {
  return std::make_unique<EntryHost>(context, slot, advice, leftovers);
}

}  // namespace muster::ctest
