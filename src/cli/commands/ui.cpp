// Serves the dashboard on loopback, where a browser needs no certificate, and passes its calls on to a controller.

#include <fmt/core.h>

#include <map>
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

constexpr const char* entrances = "/enter/";
constexpr unsigned relay_threads = 4;
constexpr std::size_t most_relayed_body_bytes = std::size_t{64} * 1024;

/// A connection that was kept open may have died with its controller. Only a read may be sent twice, so anything else
/// gets a new connection.
net::Response pass_on(const client::Connection& connection, const net::Request& request) {
  thread_local std::map<const client::Connection*, std::unique_ptr<net::Transport>> kept;
  std::unique_ptr<net::Transport>& transport = kept[&connection];
  try {
    try {
      if (transport && request.method == "GET") return transport->send(request);
    } catch (const net::Interrupted&) {
      transport.reset();
    }
    transport = connection.connect();
    return transport->send(request);
  } catch (const Error& error) {
    return net::error_response(502, error.what(), error.hint());
  }
}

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
    port_ = net::serve_plain(network_, {"127.0.0.1", port}, [this](net::Request head, const auto& decide) {
      if (head.target != "/session" || head.secret.empty() || !connection_.is_remote())
        return decide(admit(std::move(head)));
      workers_.post([this, head = std::move(head), decide] { decide(sign_in(head)); });
    });
    gate_ = {{}, fmt::format("muster-{}", port_), false, [this](const net::Request& head) { return relay(head); }};
    return new_link();
  }

 private:
  std::string new_link() {
    entrance_ = entrances + random_hex(16);
    return fmt::format("http://127.0.0.1:{}{}", port_, entrance_);
  }

  /// Returns the secret for the browser's cookie.
  std::string new_session(const client::Connection& connection) {
    std::string secret = random_hex(20);
    sessions_.emplace(sha256(secret), &connection);
    return secret;
  }

  net::Admission admit(net::Request head) {
    const std::scoped_lock lock(mutex_);
    if (!head.target.starts_with(entrances)) return gate_.admit(std::move(head));
    if (sha256(head.target) != sha256(entrance_))
      return {.reply = {303, "{}", net::json_type, {{"Location", "/#/?link=used"}}}};
    print_line("A browser has signed in. For another: " + new_link());
    return {.reply = {303, "{}", net::json_type, {gate_.cookie(new_session(connection_)), {"Location", "/"}}}};
  }

  /// The browser then acts with that token's role. Every port on loopback gets the cookie, so the token stays here.
  net::Admission sign_in(net::Request head) {
    Token token = token_;
    token.secret = head.secret;
    auto connection = std::make_unique<client::Connection>(token);
    try {
      if (net::Response answer = connection->connect()->send({"GET", "/api/v1/me"}); answer.status != 200)
        return {.reply = std::move(answer)};
    } catch (const Error& error) {
      return {.reply = net::error_response(502, error.what(), error.hint())};
    }
    const std::scoped_lock lock(mutex_);
    head.secret = new_session(*connections_of_tokens_.emplace_back(std::move(connection)));
    return gate_.admit(std::move(head));
  }

  net::Admission relay(const net::Request& head) {
    const auto session = sessions_.find(sha256(head.secret));
    if (session == sessions_.end()) {
      return {.reply = net::error_response(401, "this browser is not signed in",
                                           "open the latest link that `muster ui` printed")};
    }
    const auto with_body = [this, connection = session->second, method = head.method, target = head.target](
                               std::string body, net::Respond respond) {
      workers_.post([connection, request = net::Request{method, target, std::move(body)},
                     respond = std::move(respond)] { respond(pass_on(*connection, request)); });
    };
    return {.with_body = with_body, .most_body_bytes = most_relayed_body_bytes};
  }

  client::Connection& connection_;
  const Token token_ = connection_.is_remote() ? client::remembered_token().value_or(Token()) : Token();
  std::mutex mutex_;
  std::vector<std::unique_ptr<client::Connection>> connections_of_tokens_;
  std::map<std::string, const client::Connection*> sessions_;  ///< By the hash of a cookie.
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
