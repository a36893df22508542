#include "cli/lab.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/identity.h"
#include "agent/probe.h"
#include "agent/scripts.h"
#include "agent/session.h"
#include "cli/local_upkeep.h"
#include "cli/output.h"
#include "controller/controller.h"
#include "platform/files.h"
#include "platform/system.h"

namespace muster::cli {
namespace {

bool asks_beyond(const Plan& plan, const Attributes& known) {
  const auto any_unknown = [&](const Strings& requirements) {
    return std::ranges::any_of(requirements,
                               [&](const std::string& text) { return !known.contains(Requirement(text).name()); });
  };
  return std::ranges::any_of(plan.rules, [&](const Rule& rule) { return any_unknown(rule.constraints.require); }) ||
         std::ranges::any_of(plan.suites, [&](const Suite& suite) {
           return any_unknown(suite.require) ||
                  std::ranges::any_of(suite.configurations, any_unknown, &Configuration::require);
         });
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
  LocalAgent(Site where, Hello hello, std::shared_ptr<net::Link> link)
      : site(std::move(where)), session(site, std::move(hello), false) {
    session.use(std::move(link));
  }

  Site site;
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
  agent_ = std::make_unique<LocalAgent>(Site{name, platform::muster_home() / "local", environment_for_tests(),
                                             [this] { return controller_->connect(); }, true},
                                        std::move(hello), controller_->link_agent(name));
  for (const std::string& line : keep_old_promises(agent_->site)) print_error_text("note: " + line);
  agent_->housekeeper.start(local_upkeep(*controller_, agent_->site.folder));
}

std::string Lab::call(const std::string& method, const std::string& path, std::string body,
                      std::string_view content_type) {
  const std::string target =
      fmt::format("/api/v1/{}{}protocol={}", path, contains(path, "?") ? '&' : '?', protocol_version);
  return transport_->call(method, target, std::move(body), content_type);
}

}  // namespace muster::cli
