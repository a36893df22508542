// Speaks JSON-RPC to a Microsoft.Testing.Platform program in server mode.

#include <fmt/core.h>

#include <map>

#include "base/crypto.h"
#include "platform/system.h"
#include "runners/dotnet/protocols/host_session.h"
#include "runners/dotnet/protocols/json_fields.h"

namespace muster::dotnet {
namespace {

std::string new_guid() {
  return fmt::format("{}-{}-{}-{}-{}", random_hex(4), random_hex(2), random_hex(2), random_hex(2), random_hex(6));
}

FoundTest read_test(const Json& node) {
  FoundTest test{.id = text_field(node, "uid"),
                 .type = text_field(node, "location.type"),
                 .method = text_field(node, "location.method"),
                 .display_name = text_field(node, "display-name")};
  for (const Json& trait : field(node, "traits")) {
    for (const auto& [name, value] : trait.items()) {
      // A category comes as a trait with no value.
      const std::string text = as_text(value);
      test.properties.push_back(text.empty() ? Property{"TestCategory", name} : Property{name, text});
    }
  }
  complete_names(test);
  return test;
}

FoundTest read_listed_test(const Json& node) {
  FoundTest test = read_test(node);
  // Older versions of the platform take a message's length for a count of characters, so only ASCII arrives whole.
  test.selector = Json{{"uid", test.id}, {"display-name", test.display_name}}.dump(-1, ' ', true);
  return test;
}

/// Whether the change after a test's start is already its pass.
bool passes_at_once(const Json& node, const Json& next) {
  return field(next, "execution-state") == "passed" && field(next, "uid") == field(node, "uid") &&
         field(next, "display-name") == field(node, "display-name");
}

Update read_update(const Json& node, const std::string& state) {
  Update update{.id = text_field(node, "uid"), .display_name = text_field(node, "display-name")};
  update.describe = [&node] { return read_test(node); };
  if (state == "in-progress") return update;
  update.outcome = Outcome::failed;
  if (state == "passed") update.outcome = Outcome::passed;
  if (state == "skipped") update.outcome = Outcome::skipped;
  if (const Json& time = field(node, "time.duration-ms"); time.is_number())
    update.duration_s = time.get<double>() / 1000;
  update.message = join_lines(text_field(node, "error.message"), text_field(node, "error.stacktrace"));
  update.output = text_field(node, "standardOutput") + text_field(node, "standardError");
  for (std::string file;
       !(file = text_field(node, fmt::format("attachments.{}.uri", update.attachments.size()))).empty();) {
    update.attachments.push_back(file);
  }
  return update;
}

platform::Command host_command(const Launch& launch, const std::string& port) {
  return launch.command({"--server", "--client-host", "127.0.0.1", "--client-port", port, "--no-banner"});
}

class PlatformSession final : public HostSession {
 public:
  PlatformSession(const Launch& launch, Job& job)
      : HostSession(
            launch.launcher, [&](const std::string& port) { return host_command(launch, port); }, take_with_headers,
            job),
        module_(launch.module) {}

  std::vector<FoundTest> list() override {
    std::vector<FoundTest> tests;
    serve("testing/discoverTests", fmt::format(R"({{"runId":"{}"}})", new_guid()),
          [&](const Json& node, const std::string& state) {
            if (state == "discovered") {
              tests.push_back(read_listed_test(node));
            } else if (const Update update = read_update(node, state); update.outcome == Outcome::failed) {
              remarks().errors.push_back(update.display_name + ": " + update.message);
            }
          });
    return tests;
  }

  void run(const Selection& selection, std::size_t /*tests*/, const OnUpdate& on_update) override {
    const std::string tests =
        selection.tests.empty() ? "" : fmt::format(R"(,"tests":[{}])", join_selectors(selection.tests));
    std::multimap<std::pair<std::string, std::string>, Json> unfinished;
    serve("testing/runTests", fmt::format(R"({{"runId":"{}"{}}})", new_guid(), tests),
          [&](const Json& node, const std::string& state) {
            const bool superseded = field(node, "retry.is-superseded") == true;
            if (state == "discovered" || superseded) return;
            const Update update = read_update(node, state);
            on_update(update);
            if (!module_.hides_explicit_tests) return;
            const std::pair row{update.id, update.display_name};
            if (!update.outcome) {
              unfinished.emplace(row, node);
            } else if (const auto started = unfinished.find(row); started != unfinished.end()) {
              unfinished.erase(started);
            }
          });
    if (!remarks().completed || !remarks().errors.empty()) return;
    // xunit.v3 3 starts a row that it leaves out for being explicit, or for not being so, and says no more of it.
    for (const auto& [row, node] : unfinished) on_update(read_update(node, "skipped"));
  }

 private:
  using OnNode = std::function<void(const Json& node, const std::string& state)>;

  void serve(std::string_view method, const std::string& parameters, const OnNode& on_node) {
    const Json greeting{{"processId", platform::process_id()},
                        {"clientInfo", {{"name", "muster"}, {"version", "1.0.0"}}},
                        {"capabilities", {{"testing", {{"debuggerProvider", false}}}}}};
    remarks().greeted = call("initialize", greeting.dump(), {});
    // An extension that watches the tests from outside, as coverage does, has them run in a child process.
    if (remarks().greeted && hands_over_) {
      connection().turn_to_next_caller();
      remarks().greeted = call("initialize", greeting.dump(), {});
    }
    remarks().completed = remarks().greeted && call(method, parameters, on_node);
  }

  void say_goodbye() override { connection().send(with_headers(R"({"jsonrpc":"2.0","method":"exit","params":{}})")); }

  void read_last_words() override {
    std::string_view unread = connection().first_callers_words();
    while (const auto bytes = take_with_headers(unread)) keep_attachments(field(parse_message(*bytes), "params"));
  }

  void keep_attachments(const Json& parent) {
    for (const Json& file : field(parent, "attachments")) remarks().attachments.push_back(text_field(file, "uri"));
  }

  /// False if the host goes before it has answered and, when it sends nodes, has sent the last.
  bool call(std::string_view method, const std::string& parameters, const OnNode& on_node) {
    connection().send(with_headers(
        fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})", ++calls_, method, parameters)));
    bool answered = false;
    bool nodes_ended = !on_node;
    while (!answered || !nodes_ended) {
      const auto bytes = connection().receive();
      if (!bytes) return false;
      const Json message = parse_message(*bytes);
      const std::string notice = text_field(message, "method");
      if (notice == "testing/testUpdates/tests" && on_node) {
        const Json& changes = field(field(message, "params"), "changes");
        nodes_ended = changes.is_null();
        read_changes(changes, on_node);
      } else if (notice == "client/log") {
        keep_remark(field(message, "params"));
      } else if (const Json& error = field(message, "error"); !error.is_null()) {
        remarks().errors.push_back(text_field(error, "message"));
        return true;
      } else if (notice.empty() && field(message, "id") == calls_) {
        answered = true;
        const Json& result = field(message, "result");
        hands_over_ = field(field(field(result, "capabilities"), "testing"), "multipleConnectionProvider") == true;
        keep_attachments(result);
      }
    }
    return true;
  }

  void read_changes(const Json& changes, const OnNode& on_node) const {
    for (auto change = changes.begin(); change != changes.end(); ++change) {
      const Json& node = field(*change, "node");
      const std::string state = text_field(node, "execution-state");
      // Only its start tells one of TUnit's rows from a repeated result.
      const bool is_stale = state == "in-progress" && module_.framework != TestFramework::tunit &&
                            change + 1 != changes.end() && passes_at_once(node, field(*(change + 1), "node"));
      if (!state.empty() && !is_stale) on_node(node, state);
    }
  }

  void keep_remark(const Json& entry) {
    const std::string level = text_field(entry, "level");
    // A test may log an error and still pass.
    if (level == "Warning" || level == "Error" || level == "Critical") {
      remarks().warnings.push_back(text_field(entry, "message"));
    }
  }

  const TestModule& module_;
  int calls_ = 0;
  bool hands_over_ = false;
};

}  // namespace

std::unique_ptr<HostSession> open_testing_platform(const Launch& launch, Job& job) {
  return std::make_unique<PlatformSession>(launch, job);
}

}  // namespace muster::dotnet
