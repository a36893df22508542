#include "cli/lab.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/connection/identity.h"
#include "agent/connection/session.h"
#include "agent/environment/probe.h"
#include "agent/environment/scripts.h"
#include "base/crypto.h"
#include "cli/local_upkeep.h"
#include "cli/output.h"
#include "cli/repository.h"
#include "controller/controller.h"
#include "model/load/plan.h"
#include "platform/files.h"
#include "platform/system.h"
#include "protocol/versions.h"

namespace muster::cli {
namespace {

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

struct Lab::LocalAgent {
  LocalAgent(AgentContext where, Hello hello, std::shared_ptr<net::Link> link)
      : agent_context(std::move(where)), session(agent_context, std::move(hello), false) {
    session.use(std::move(link));
  }

  AgentContext agent_context;
  Session session;
  Housekeeper housekeeper;
};

Lab::Lab(bool remote) {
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

Lab::Lab(const Token& token) : remote_(controllers_of(token)), transport_(connect()) {}

Lab::Lab(const StoreLocation& location) { open(location); }

Lab::~Lab() = default;

void Lab::open(const StoreLocation& location) {
  controller_ = std::make_unique<Controller>(location, true);
  transport_ = controller_->connect();
}

std::unique_ptr<net::Transport> Lab::connect() const { return remote_ ? remote_->client() : controller_->connect(); }

void Lab::add_this_machine(const Plan& plan, const RunOptions& options) {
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

fs::path Lab::last_run_file() const {
  const std::string caller = remote_ ? remote_->endpoints().front().secret : "";
  const fs::path home = remote_ ? platform::muster_home() : platform::muster_home() / "local";
  return home / "last-runs" / sha256(caller + repository_of(fs::current_path()).top.string()).substr(0, 16);
}

void Lab::remember_as_last(const std::string& run) const {
  try {
    platform::create_private_folder(platform::muster_home());
    write_file(last_run_file(), run);
  } catch (const std::exception& error) {
    // The run has started, and must still be followed.
    print_error_text(fmt::format("note: name this run {} and not \"last\": {}", run, error.what()));
  }
}

std::string Lab::resolve(const std::string& run) const {
  if (run != "last") return run;
  std::string remembered;
  std::ifstream(last_run_file()) >> remembered;
  return remembered.empty() ? run : remembered;
}

std::string Lab::call(const std::string& method, const std::string& path, std::string body,
                      std::string_view content_type) {
  std::string target = fmt::format("/api/v1/{}{}{}", path, contains(path, "?") ? '&' : '?', protocol_query());
  if (!repository_.empty()) target += "&repository=" + percent_encode(repository_);
  return transport_->call(method, target, std::move(body), content_type);
}

}  // namespace muster::cli
