#include "client/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agent/connection/identity.h"
#include "agent/connection/session.h"
#include "agent/environment/probe.h"
#include "agent/environment/scripts.h"
#include "base/crypto.h"
#include "client/repository.h"
#include "controller/controller.h"
#include "controller/settings_file.h"
#include "files/agent_cache.h"
#include "files/housekeeper.h"
#include "model/load/plan.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/upkeep.h"
#include "protocol/versions.h"
#include "reports/console.h"

namespace muster::client {
namespace {

constexpr Seconds tidied_every_s = 3600;
constexpr std::uint64_t local_cache_bytes = std::uint64_t{2} << 30;

Strings all_requirements(const Plan& plan) {
  Strings all = plan.load ? plan.load->require : Strings();
  const auto add = [&](const Strings& more) { all.insert(all.end(), more.begin(), more.end()); };
  for (const Rule& rule : plan.rules) add(rule.constraints.require);
  for (const CollectingRole& role : plan.roles) add(role.require);
  for (const Suite& suite : plan.suites) {
    add(suite.require);
    for (const Configuration& configuration : suite.configurations) add(configuration.require);
  }
  return all;
}

bool asks_beyond(const Plan& plan, const Attributes& known) {
  return std::ranges::any_of(all_requirements(plan),
                             [&](const std::string& text) { return !known.contains(Requirement(text).name()); });
}

/// What a local run does on the side: it clears away the scratch folders of killed runs and, once an hour, old history.
/// Work that the run's end cuts short is left to the next run. Throws InputError for bad settings.
Housekeeper::Task local_upkeep(Controller& controller, const fs::path& data_folder) {
  return [&controller, data_folder, retention = read_local_retention(data_folder)](const std::stop_token& stop) {
    platform::remove_abandoned_folders();
    const fs::path marker = data_folder / "tidied";
    const std::optional<platform::FileStamp> tidied = platform::stamp_of(marker.string());
    const bool is_due = !tidied || std::abs(unix_now() - last_change(*tidied)) >= tidied_every_s;
    if (is_due || shortfall_at(data_folder) > 0) AgentCache(data_folder).trim(local_cache_bytes, stop);
    if (!is_due) return;
    controller.tidy(retention, stop);
    if (!stop.stop_requested()) write_file(marker, "");
  };
}

}  // namespace

fs::path login_file() { return platform::muster_home() / "login"; }

std::optional<Token> remembered_token() {
  if (const std::optional<std::string> text = platform::variable("MUSTER_TOKEN")) {
    try {
      return Token::parse(*text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("MUSTER_TOKEN: {}", error.what()), error.hint());
    }
  }
  return fs::exists(login_file()) ? std::optional(Token::parse(read_file(login_file()))) : std::nullopt;
}

struct Connection::LocalAgent {
  LocalAgent(AgentContext where, Hello hello, std::shared_ptr<net::Link> link)
      : agent_context(std::move(where)), session(agent_context, std::move(hello), false) {
    session.use(std::move(link));
  }

  AgentContext agent_context;
  Session session;
  Housekeeper housekeeper;
};

Connection::Connection(bool remote) {
  if (!remote) {
    platform::create_private_folder(platform::muster_home());
    open({platform::muster_home() / "local"});
    return;
  }
  const std::optional<Token> token = remembered_token();
  if (!token) {
    throw InputError("there is no token for a controller",
                     "run `muster login TOKEN` or set MUSTER_TOKEN; `muster token create --role user` makes one");
  }
  remote_ = controllers_of(*token);
  transport_ = connect();
}

Connection::Connection(const Token& token) : remote_(controllers_of(token)), transport_(connect()) {}

Connection::Connection(const StoreLocation& location) { open(location); }

Connection::~Connection() = default;

void Connection::open(const StoreLocation& location) {
  controller_ = std::make_unique<Controller>(location, true);
  transport_ = controller_->connect();
}

std::unique_ptr<net::Transport> Connection::connect() const {
  return remote_ ? remote_->client() : controller_->connect();
}

void Connection::add_this_machine(const Plan& plan, const RunOptions& options) {
  Hello hello{.slots = options.jobs.value_or(platform::usable_cpus()), .attributes = basic_attributes()};
  Attributes known = hello.attributes;
  state_attributes(known, options.attributes);
  if (asks_beyond(plan, known)) add_installed_software(hello.attributes);
  state_attributes(hello.attributes, options.attributes);
  const std::string name = platform::host_name();
  agent_ = std::make_unique<LocalAgent>(AgentContext{name, platform::muster_home() / "local", environment_for_tests(),
                                                     [this] { return controller_->connect(); }, true},
                                        std::move(hello), controller_->link_agent(name));
  for (const std::string& line : run_pending_clean_ups(agent_->agent_context)) print_error_text("note: " + line);
  agent_->housekeeper.start(local_upkeep(*controller_, agent_->agent_context.folder));
}

fs::path Connection::last_run_file() const {
  const std::string caller = remote_ ? remote_->endpoints().front().secret : "";
  const fs::path home = remote_ ? platform::muster_home() : platform::muster_home() / "local";
  return home / "last-runs" / sha256(caller + repository_of(fs::current_path()).top.string()).substr(0, 16);
}

void Connection::remember_as_last(const std::string& run) const {
  try {
    platform::create_private_folder(platform::muster_home());
    write_file(last_run_file(), run);
  } catch (const std::exception& error) {
    // The run has started, and must still be followed.
    print_error_text(fmt::format("note: name this run {} and not \"last\": {}", run, error.what()));
  }
}

std::string Connection::resolve(const std::string& run) const {
  if (run != "last") return run;
  std::string remembered;
  std::ifstream(last_run_file()) >> remembered;
  return remembered.empty() ? run : remembered;
}

std::string Connection::call(const std::string& method, const std::string& path, std::string body,
                             std::string_view content_type) {
  return call(*transport_, method, path, std::move(body), content_type);
}

std::string Connection::call(net::Transport& transport, const std::string& method, const std::string& path,
                             std::string body, std::string_view content_type) const {
  std::string target = fmt::format("/api/v1/{}{}{}", path, contains(path, "?") ? '&' : '?', protocol_query());
  if (!repository_.empty()) target += "&repository=" + percent_encode(repository_);
  return transport.call(method, target, std::move(body), content_type);
}

}  // namespace muster::client
