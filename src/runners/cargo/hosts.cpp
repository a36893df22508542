#include "runners/cargo/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "platform/files.h"
#include "runners/cargo/libtest.h"
#include "runners/cargo/workspace.h"
#include "runners/test_process.h"
#include "runners/toolchain/build_tool.h"
#include "runners/toolchain/name_chunks.h"

namespace muster::cargo {
namespace {

class ProgramHost final : public Host {
 public:
  ProgramHost(const SuiteContext& context, Slot slot, std::size_t listed, SharedDeaths& deaths)
      : context_(context), slot_(std::move(slot)), listed_(listed), deaths_(deaths) {}

  HostEnd run(Batch& batch) override {
    const std::vector<std::size_t> indexes = batch.take_all();
    if (indexes.empty()) return {};
    if (indexes.size() == listed_) return run_program(batch, indexes, context_.suite.arguments);
    HostEnd end;
    for (const std::vector<std::size_t>& chunk : chunks_for_command_lines(indexes, batch)) {
      Strings selection = context_.suite.arguments;
      std::erase_if(selection,
                    [](const std::string& word) { return word != "--ignored" && word != "--include-ignored"; });
      selection.emplace_back("--exact");
      for (const std::size_t index : chunk) selection.push_back(batch.test(index).name);
      batch.new_process();
      end = run_program(batch, chunk, selection);
      if (!end.orderly) break;
    }
    return end;
  }

 private:
  HostEnd run_program(Batch& batch, const std::vector<std::size_t>& indexes, const Strings& selection) {
    const std::size_t threads = std::clamp<std::size_t>(batch.slots(), 1, indexes.size());
    const fs::path log = slot_.scratch / "verdicts.log";
    fs::create_directories(slot_.scratch);
    write_file(log, "");
    const Strings options{fmt::format("--test-threads={}", threads), threads == 1 ? "--nocapture" : "--show-output",
                          "--format=pretty", "--color=never", "--logfile=" + log.string()};
    platform::Command command = program_command(context_, slot_, concatenated(options, selection));
    command.environment.erase("RUST_TEST_NOCAPTURE");

    Transcript transcript(batch, indexes, threads);
    std::ifstream verdicts(log, std::ios::binary);
    const auto read = [&](std::string_view output) {
      transcript.add(output, std::string(std::istreambuf_iterator<char>(verdicts), {}));
    };
    platform::Process process = slot_.launcher.start(command);
    const bool ended = follow(process, batch, read);
    read({});
    HostEnd end = transcript.end(ended ? std::optional(process.kill()) : std::nullopt);
    if (ended && !end.orderly) deaths_.add(transcript.running(), end);
    return end;
  }

  const SuiteContext& context_;
  Slot slot_;
  std::size_t listed_;
  SharedDeaths& deaths_;
};

class WholeCommandHost final : public Host {
 public:
  WholeCommandHost(const SuiteContext& context, Slot slot) : context_(context), slot_(std::move(slot)) {}

  HostEnd run(Batch& batch) override {
    const bool is_docs = context_.suite.options.contains(doc_tests_option);
    while (const std::optional<std::size_t> index = batch.take_next()) {
      if (!(is_docs ? run_doc_tests(batch, *index) : run_program(batch, *index))) return {.orderly = false};
    }
    return {};
  }

 private:
  /// False if the agent stopped it, as for the next.
  bool run_program(Batch& batch, std::size_t index) {
    const platform::Command command = program_command(context_, slot_, context_.suite.arguments);
    const std::optional<platform::Completed> done = run_test_process(slot_.launcher, command, batch, index);
    if (!done) return false;
    TestResult result{.outcome = Outcome::passed, .leaked = done->status.leaked};
    if (!done->status.succeeded()) {
      result.outcome = done->status.signal != 0 ? Outcome::crashed : Outcome::failed;
      result.message = "the program " + describe(done->status);
    }
    batch.finished(index, std::move(result));
    return true;
  }

  bool run_doc_tests(Batch& batch, std::size_t index) {
    const Suite& suite = context_.suite;
    batch.new_process();
    batch.started(index);
    const Strings arguments = concatenated(suite.arguments, {fmt::format("--test-threads={}", batch.slots())});
    platform::Command command{arguments, suite.directory, slot_.environment};
    command.environment.erase("RUST_TEST_NOCAPTURE");
    platform::Process process = slot_.launcher.start(command);
    platform::Completed done;
    std::map<std::size_t, Seconds> arrivals;
    done.timed_out = !follow(process, batch, [&](std::string_view bytes) {
      done.output += bytes;
      arrivals[done.output.size()] = steady_now();
    });
    done.status = process.kill();
    const auto [cases, announced, has_summary] = read_doc_tests(done.output, arrivals, batch.slots());
    for (const CaseResult& result : cases) batch.case_finished(index, result);
    const bool any_failed = std::ranges::any_of(cases, is_failure, &CaseResult::outcome);
    TestResult result{.outcome = any_failed ? Outcome::failed : Outcome::passed};
    if (cases.empty()) result = {.outcome = Outcome::skipped, .message = "there are none with these features"};
    if (done.timed_out || !has_summary || cases.size() != announced || (!done.status.succeeded() && !any_failed)) {
      batch.printed(index, done.output);
      result = {.message = fmt::format("cargo {}, with results for {} of the {} doc tests", describe(done.status),
                                       cases.size(), announced),
                .own_outcome = Outcome::failed};
    }
    if (!done.timed_out) batch.finished(index, std::move(result));
    return !done.timed_out;
  }

  const SuiteContext& context_;
  Slot slot_;
};

}  // namespace

platform::Command program_command(const SuiteContext& context, const Slot& slot, const Strings& arguments) {
  platform::Command command{concatenated({context.suite.target}, arguments), context.suite.directory, slot.environment};
  Strings folders = items_of_option(context.suite, libraries_option);
  for (std::string& folder : folders) folder = context.paths.locate(folder).string();
  platform::prefer_library_folders(command.environment, folders);
  if (const auto cargo = slot.launcher.find_program("cargo", slot.environment))
    command.environment["CARGO"] = cargo->string();
  return command;
}

std::unique_ptr<Host> open_program_host(const SuiteContext& context, const Slot& slot, std::size_t listed,
                                        SharedDeaths& deaths) {
  return std::make_unique<ProgramHost>(context, slot, listed, deaths);
}

std::unique_ptr<Host> open_command_host(const SuiteContext& context, const Slot& slot) {
  return std::make_unique<WholeCommandHost>(context, slot);
}

}  // namespace muster::cargo
