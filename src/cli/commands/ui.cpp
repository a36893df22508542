// Serves the dashboard on loopback, where a browser needs no certificate, and passes its calls on to a controller.

#include <fmt/core.h>

#include <mutex>

#include "base/crypto.h"
#include "cli/commands/commands.h"
#include "client/connection.h"
#include "client/interrupt_guard.h"
#include "controller/api/gate.h"
#include "platform/desktop_browser.h"
#include "platform/io.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

struct UiOptions {
  bool remote = false;
  bool local = false;
  bool no_open = false;
  std::uint16_t port = 0;
};

constexpr unsigned relay_threads = 4;
constexpr std::size_t most_relayed_body_bytes = std::size_t{64} * 1024;

/// Other users of this machine can reach the port too, so a browser must show a secret. The link that gives it out
/// works once, because a browser's command line is no secret.
class Relay {
 public:
  explicit Relay(client::Connection& connection) : connection_(connection) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  ~Relay() {
    network_.stop();
    workers_.stop();
  }

  /// Returns the first link.
  std::string start(std::uint16_t port) {
    const std::scoped_lock lock(mutex_);
    port_ = net::serve_plain(network_, {"127.0.0.1", port},
                             [this](net::Request head, const auto& decide) { decide(admit(std::move(head))); });
    gate_ = {{}, fmt::format("muster-{}", port_), false, [this](const net::Request& head) { return relay(head); }};
    return new_link();
  }

 private:
  std::string new_link() {
    entrance_ = "/enter/" + random_hex(16);
    return fmt::format("http://127.0.0.1:{}{}", port_, entrance_);
  }

  net::Admission admit(net::Request head) {
    const std::scoped_lock lock(mutex_);
    if (sha256(head.target) != sha256(entrance_)) return gate_.admit(std::move(head));
    print_line("A browser has signed in. For another: " + new_link());
    return {.reply = {303, "{}", net::json_type, {gate_.cookie(secret_), {"Location", "/"}}}};
  }

  net::Admission relay(const net::Request& head) {
    if (sha256(head.secret) != sha256(secret_)) {
      return {.reply = net::error_response(401, "this browser is not signed in",
                                           "open the latest link that `muster ui` printed")};
    }
    const auto with_body = [this, method = head.method, target = head.target](std::string body, net::Respond respond) {
      workers_.post([this, request = net::Request{method, target, std::move(body)}, respond = std::move(respond)] {
        thread_local const std::unique_ptr<net::Transport> transport = connection_.connect();
        try {
          respond(transport->send(request));
        } catch (const Error& error) {
          respond(net::error_response(502, error.what(), error.hint()));
        }
      });
    };
    return {.with_body = with_body, .most_body_bytes = most_relayed_body_bytes};
  }

  client::Connection& connection_;
  const std::string secret_ = random_hex(20);
  std::mutex mutex_;
  std::string entrance_;
  std::uint16_t port_ = 0;
  Gate gate_;
  net::Loop network_;
  net::Loop workers_{relay_threads};
};

ExitCode open_dashboard(const UiOptions& options) {
  client::Connection connection(options.remote || (!options.local && client::remembered_token()));
  connection.call("GET", "me");
  Relay relay(connection);
  platform::Flag stopped;
  const client::InterruptGuard handler([&] { stopped.raise(); });
  const std::string link = relay.start(options.port);
  print_line(fmt::format("The dashboard of {} is at {}",
                         connection.is_remote() ? "your controller" : "this machine's runs", link));
  print_line("Press Ctrl-C to stop.");
  if (!options.no_open) platform::open_in_browser(link);
  platform::wait_for_any({stopped.handle()}, never);
  return ExitCode::passed;
}

}  // namespace

void add_ui_command(Command& muster) {
  Command& command = muster.add_command("ui", "Open the dashboard");
  auto& options = command.own<UiOptions>();
  command.action = [&] { return open_dashboard(options); };
  command.flag("--local", options.local, "Show this machine's runs, even when logged in");
  command.flag("--remote", options.remote, "Show the controller's; the default when logged in").excludes({"--local"});
  command.flag("--no-open", options.no_open, "Only print the link");
  command.option("--port", &options.port, "PORT", "The loopback port (any free one)");
}

}  // namespace muster::cli
