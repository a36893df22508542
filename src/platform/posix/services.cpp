#include "platform/services.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster::platform {
namespace {

constexpr Seconds systemd_patience_s = 600;

constexpr std::string_view confinement = R"(NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectKernelModules=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
UMask=0077
)";

// Each of these breaks some tests: just-in-time compilers, a browser's sandbox, a debugger or a graphics card.
constexpr std::string_view confinement_without_tests = R"(PrivateDevices=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelTunables=yes
ProtectProc=invisible
MemoryDenyWriteExecute=yes
RestrictNamespaces=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
SystemCallArchitectures=native
SystemCallFilter=@system-service
RemoveIPC=yes
)";

fs::path unit_file(const std::string& name) { return "/etc/systemd/system/" + name + ".service"; }
fs::path account_file(const std::string& name) { return "/etc/sysusers.d/" + name + ".conf"; }
fs::path secrets_file(const std::string& name) { return "/etc/muster/" + name + ".env"; }
fs::path this_program() { return fs::read_symlink("/proc/self/exe"); }

/// Units and desktop entries both quote with `"`, and differ in what they then expand.
std::string command_line(const fs::path& program, Strings words, const StringMap& escapes) {
  words.insert(words.begin(), program.string());
  for (std::string& word : words) {
    if (printable_line(word) != word)
      throw InputError("an argument holds a control character: " + printable_line(word));
    if (shell_quote(word) == word && !contains(word, "%")) continue;
    std::string escaped;
    for (const char c : word) escaped += escapes.contains({c}) ? escapes.at({c}) : std::string{c};
    word = '"' + escaped + '"';
  }
  return join(words, " ");
}

std::string unit_text(const Service& service, const fs::path& program) {
  const StringMap escapes{{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "$$"}, {"%", "%%"}};
  return fmt::format(
      R"([Unit]
Description={description}
Wants=network-online.target
After=network-online.target

[Service]
ExecStart={command}
User={account}
StateDirectory={name}
StateDirectoryMode=0700
WorkingDirectory={data}
Environment=HOME={data}
EnvironmentFile=-{secrets}
Restart=always
RestartSec=2
# A bad token or option is not cured by trying again.
RestartPreventExitStatus=2
# Muster stops its own processes, so that clean-up scripts can finish.
KillMode=mixed
TimeoutStopSec=5min
{confinement}{particular}
[Install]
WantedBy=multi-user.target
)",
      fmt::arg("description", service.description), fmt::arg("name", service.name),
      fmt::arg("command", command_line(program, service.arguments, escapes)), fmt::arg("account", service.account),
      fmt::arg("confinement", confinement), fmt::arg("data", Services::data_folder(service.name).string()),
      fmt::arg("secrets", secrets_file(service.name).string()),
      fmt::arg("particular", service.runs_tests ? "# A test that runs out of memory must not stop the agent.\n"
                                                  "OOMPolicy=continue\nTasksMax=infinity\n"
                                                : confinement_without_tests));
}

Completed ask(const Strings& command) {
  return run_to_end({.arguments = command, .environment = environment()}, systemd_patience_s);
}

void demand(const Strings& command) {
  const Completed done = ask(command);
  if (done.status.succeeded()) return;
  throw Error(fmt::format("`{}` {}: {}", join(command, " "), describe(done.status), trim(done.output)));
}

void check_account(const std::string& account) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz_0123456789-";
  if (account == "root") throw InputError("a service must not run as root", "name an unprivileged account");
  if (account.find_first_not_of(allowed) != std::string::npos || account.find_first_of("0123456789-") == 0) {
    throw InputError(fmt::format("\"{}\" is not an account's name", account), "use a-z, digits, - and _");
  }
}

bool is_hidden_from_services(const fs::path& program) {
  for (const char* folder : {"/home", "/root", "/tmp", "/var/tmp", "/run/user"}) {
    if (is_within(program, folder)) return true;
  }
  return false;
}

}  // namespace

fs::path Services::data_folder(const std::string& name) { return "/var/lib/" + name; }

fs::path Services::below_root(const fs::path& path) const {
  return root_.empty() ? path : root_ / path.relative_path();
}

Strings Services::systemctl(Strings arguments) const {
  if (!root_.empty()) arguments.insert(arguments.begin(), "--root=" + root_.string());
  arguments.insert(arguments.begin(), "systemctl");
  return arguments;
}

void Services::check_permitted() const {
  if (!root_.empty()) return;
  if (!fs::exists("/run/systemd/system")) {
    throw InputError("systemd is not running on this machine", "write the files below another folder with --root");
  }
  if (geteuid() != 0) throw InputError("changing services needs the administrator", "run it with sudo");
}

std::vector<fs::path> Services::install(const Service& service) const {
  check_account(service.account);
  check_permitted();
  const fs::path program = is_hidden_from_services(this_program()) ? "/usr/local/bin/muster" : this_program();
  std::vector<fs::path> written{below_root(unit_file(service.name)), below_root(account_file(service.name))};
  write_file(written[0], unit_text(service, program));
  write_file(written[1], fmt::format("u {} - \"{}\" {}\n", service.account, service.description,
                                     data_folder(service.name).string()));
  if (program != this_program()) {
    const fs::path& copy = written.emplace_back(below_root(program));
    fs::create_directories(copy.parent_path());
    fs::remove(copy);  // A running program cannot be written over.
    fs::copy_file(this_program(), copy);
  }
  if (!service.secrets.empty()) {
    std::string lines;
    for (const auto& [name, value] : service.secrets) lines += fmt::format("{}={}\n", name, shell_quote(value));
    const fs::path& file = written.emplace_back(below_root(secrets_file(service.name)));
    fs::create_directories(file.parent_path());
    write_private_file(file, lines);
  }
  demand(systemctl({"enable", service.name}));
  if (root_.empty()) {
    demand({"systemd-sysusers", account_file(service.name).string()});
    demand(systemctl({"restart", service.name}));
  }
  return written;
}

bool Services::is_installed(const std::string& name) const { return fs::exists(below_root(unit_file(name))); }

bool Services::uninstall(const std::string& name) const {
  if (!is_installed(name)) return false;
  check_permitted();
  if (root_.empty()) demand(systemctl({"stop", name}));
  demand(systemctl({"disable", name}));
  for (const fs::path& file : {unit_file(name), account_file(name), secrets_file(name)}) fs::remove(below_root(file));
  if (root_.empty()) demand(systemctl({"daemon-reload"}));
  return true;
}

ServiceState Services::state(const std::string& name) const {
  if (!is_installed(name)) return {"not installed"};
  ServiceState state{"installed", true};
  for (const std::string& question : root_.empty() ? Strings{"is-enabled", "is-active"} : Strings{"is-enabled"}) {
    const Completed answer = ask(systemctl({question, name}));
    state.description += fmt::format(", {}", trim(answer.output));
    state.is_well &= answer.status.succeeded();
  }
  return state;
}

fs::path log_on_entry(const std::string& name) {
  const std::optional<std::string> home = variable("HOME");
  const std::optional<std::string> settings = variable("XDG_CONFIG_HOME");
  if (!settings && !home) throw InputError("there is no home folder for the log-on entry", "set HOME");
  return fs::path(settings ? *settings : *home + "/.config") / "autostart" / (name + ".desktop");
}

void start_at_log_on(const fs::path& entry, const std::string& description, const Strings& arguments) {
  // A desktop entry's value is unescaped once as text, and again as a command.
  const StringMap escapes{{"\\", R"(\\\\)"}, {"\"", R"(\\")"}, {"$", R"(\\$)"}, {"`", R"(\\`)"}, {"%", "%%"}};
  write_file(entry, fmt::format("[Desktop Entry]\nType=Application\nName={}\nExec={}\nTerminal=false\n", description,
                                command_line(this_program(), arguments, escapes)));
}

}  // namespace muster::platform
