#include "runners/command/command.h"

#include "base/error.h"
#include "platform/lookups.h"
#include "runners/command/unshipped_inputs.h"
#include "runners/left_behind.h"
#include "runners/test_process.h"

namespace muster {
namespace {

TestResult judge(const platform::ExitStatus& status) {
  if (status.succeeded()) return {.outcome = Outcome::passed, .leaked = status.leaked};
  return {.outcome = status.signal != 0 ? Outcome::crashed : Outcome::failed,
          .message = "the command " + describe(status),
          .leaked = status.leaked};
}

/// A shell would take a further word for its own name.
void add_arguments(Strings& words, const Strings& extra) {
  if (words.size() == 3 && words[0] == "sh" && words[1] == "-c" && !contains(words[2], "$0")) {
    words[2] = with_shell_arguments(words[2], extra);
  } else {
    words.insert(words.end(), extra.begin(), extra.end());
  }
}

class CommandHost final : public Host {
 public:
  CommandHost(const SuiteContext& context, const Slot& slot)
      : context_(context),
        launcher_(slot.launcher),
        command_{.directory = context.suite.directory, .environment = slot.environment} {}

  HostEnd run(Batch& batch) override {
    while (const std::optional<std::size_t> index = batch.take_next()) {
      const std::string& selector = batch.test(*index).selector;
      command_.arguments = selector.empty() ? Strings() : split(selector, '\0');
      for (std::string& word : command_.arguments) word = context_.paths.rewrite(word);
      add_arguments(command_.arguments, context_.suite.arguments);
      try {
        platform::CreationWatch inputs(unshipped_inputs_of(batch.test(*index), context_.suite));
        const std::optional<platform::Completed> done = run_test_process(launcher_, command_, batch, *index);
        if (!done) return {.orderly = false};
        const std::optional<TestResult> unproven =
            done->status.succeeded() ? doubt_pass(inputs, done->output) : std::nullopt;
        batch.finished(*index, unproven.value_or(judge(done->status)));
      } catch (const Error& error) {
        batch.finished(*index, {.message = error.what()});
      }
    }
    return {};
  }

 private:
  /// Nothing unless the command looked for something that it would have found at the desk.
  std::optional<TestResult> doubt_pass(platform::CreationWatch& inputs, const std::string& output) const {
    std::string path;
    for (const fs::path& input : inputs.unmade()) {
      std::error_code unreadable;
      if (path.empty() && !fs::exists(input, unreadable))
        path = input.lexically_relative(context_.suite.directory).generic_string();
    }
    for (const std::string& line : context_.left_behind.empty() ? Strings() : split(output, '\n')) {
      if (path.empty() && tells_of_missing_file(line))
        path = left_behind_file_in(line, context_.left_behind, context_.suite, context_.paths);
    }
    return path.empty() ? std::nullopt : std::optional(unproven_without(path, Outcome::passed));
  }

  const SuiteContext& context_;
  Launcher& launcher_;
  platform::Command command_;
};

class CommandRunner final : public Runner {
 public:
  explicit CommandRunner(SuiteContext context) : context_(std::move(context)) {}

  Discovery discover(const Slot& /*slot*/, Job& job) override {
    job.fail("the runner \"command\" is for [[test]] entries, and has no tests to discover", {});
    return {};
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override { return std::make_unique<CommandHost>(context_, slot); }

 private:
  SuiteContext context_;
};

/// Ships the program, and each argument that names a file of the project, as in ["python3", "check.py"].
void ship(const Suite& suite, Shipment& shipment) {
  for (const TestCase& test : suite.tests) {
    bool is_program = true;
    for (const std::string& word : split(test.selector, '\0')) {
      const fs::path path = fs::path(suite.directory) / word;
      std::error_code not_a_path;
      const bool ours = fs::is_regular_file(path, not_a_path) && (is_within(path.lexically_normal(), suite.directory) ||
                                                                  (is_program && !is_absolute_on_client(word)));
      // Windows also finds a bare name, such as "check.cmd", in the folder where it runs.
      if (ours && (is_program ? fs::path(word).has_parent_path() || path.has_extension() : !shipment.leads_out(path)))
        shipment.add_program(path);
      is_program = false;
    }
  }
}

}  // namespace

Framework command_framework() {
  return {.name = "command", .ship = ship, .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<CommandRunner>(std::move(context));
          }};
}

}  // namespace muster
