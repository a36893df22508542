#include "platform/services.h"

#include <fmt/core.h>

#include <array>

#include "base/sha1.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/windows/access.h"
#include "platform/windows/launch.h"
#include "platform/windows/service_host.h"

namespace muster::platform {
namespace {

constexpr Seconds manager_patience_s = 600;
constexpr DWORD restart_pause_ms = 2000;

using ServiceHandle = std::unique_ptr<std::remove_pointer_t<SC_HANDLE>, decltype(&CloseServiceHandle)>;

ServiceHandle open_manager(DWORD access) {
  ServiceHandle manager(OpenSCManagerW(nullptr, nullptr, access), CloseServiceHandle);
  if (manager) return manager;
  if (GetLastError() != ERROR_ACCESS_DENIED) fail("reach the service manager");
  throw InputError("changing services needs the administrator", "run it in a terminal opened as administrator");
}

/// Null if there is none.
ServiceHandle open_service(const std::string& name, DWORD access) {
  return {OpenServiceW(open_manager(SC_MANAGER_CONNECT).get(), wide(name).c_str(), access), CloseServiceHandle};
}

SERVICE_STATUS_PROCESS status_of(const ServiceHandle& service) {
  SERVICE_STATUS_PROCESS status{};
  DWORD size = 0;
  if (!QueryServiceStatusEx(service.get(), SC_STATUS_PROCESS_INFO, reinterpret_cast<BYTE*>(&status), sizeof status,
                            &size)) {
    fail("ask about a service");
  }
  return status;
}

/// Returns when its process has gone, and so has let go of its files.
void stop_service(const ServiceHandle& service) {
  const Owned process(OpenProcess(SYNCHRONIZE, FALSE, status_of(service).dwProcessId));
  const Seconds deadline = steady_now() + manager_patience_s;
  for (; status_of(service).dwCurrentState != SERVICE_STOPPED; Sleep(100)) {
    SERVICE_STATUS unused;
    if (status_of(service).dwCurrentState == SERVICE_RUNNING)
      ControlService(service.get(), SERVICE_CONTROL_STOP, &unused);
    if (steady_now() > deadline) throw Error("the service did not stop");
  }
  if (process) WaitForSingleObject(process.get(), static_cast<DWORD>(manager_patience_s * 1000));
}

/// Windows derives this from the name alone, and gives it to the service's process under any account.
std::string service_identifier(const std::string& name) {
  const std::wstring units = wide(upper(name));
  const std::string digest = sha1({reinterpret_cast<const char*>(units.data()), units.size() * sizeof(wchar_t)});
  std::string identifier = "S-1-5-80";
  for (std::size_t at = 0; at < digest.size(); at += 8) {
    identifier += fmt::format("-{}", __builtin_bswap32(std::stoul(digest.substr(at, 8), nullptr, 16)));
  }
  return identifier;
}

std::string account_of(const Service& service) {
  if (service.account == service.name) return "NT SERVICE\\" + service.name;
  const std::string name = lower(service.account.substr(service.account.rfind('\\') + 1));
  if (name == "system" || name == "localsystem") {
    throw InputError("a service must not run as the system", "name an unprivileged account");
  }
  return service.account;
}

void prepare_data_folder(const std::string& name) {
  const fs::path folder = Services::data_folder(name);
  // Any user may make a folder there, and could have put an agent's identity in it.
  const std::string owner = fs::exists(folder) ? owner_of(folder) : own_account();
  if (owner != own_account() && owner != "S-1-5-32-544" && owner != "S-1-5-18") {
    throw InputError(folder.string() + " belongs to a user who is no administrator",
                     "check what it holds, and remove it");
  }
  create_private_folder(folder);
  PrivateAccess(service_identifier(name)).apply_to(folder);
}

fs::path program_folder(const std::string& name) { return known_folder(CSIDL_PROGRAM_FILES) / name; }

/// The service's account cannot read a user's folders, and users must not be able to change what it runs.
fs::path copy_program(const std::string& name) {
  const fs::path own = own_program();
  const fs::path folder = program_folder(name);
  fs::create_directories(folder);
  if (fs::equivalent(folder, own.parent_path())) return own;
  const auto copy = [&](const fs::path& file, const fs::path& as) {
    const fs::path target = folder / as;
    if (CopyFileW(file.c_str(), target.c_str(), FALSE)) return;
    const DWORD error = GetLastError();
    fail("write " + target.string(), error);
  };
  for (const fs::directory_entry& entry : fs::directory_iterator(own.parent_path())) {
    if (lower(entry.path().extension().string()) == ".dll") copy(entry, entry.path().filename());
  }
  copy(own, "muster.exe");
  return folder / "muster.exe";
}

void configure(const ServiceHandle& handle, const Service& service) {
  SC_ACTION restart{SC_ACTION_RESTART, restart_pause_ms};
  SERVICE_FAILURE_ACTIONSW on_failure{.dwResetPeriod = INFINITE, .cActions = 1, .lpsaActions = &restart};
  SERVICE_SID_INFO identifier{SERVICE_SID_TYPE_UNRESTRICTED};
  const bool is_own_account = service.account == service.name;
  if (!ChangeServiceConfig2W(handle.get(), SERVICE_CONFIG_FAILURE_ACTIONS, &on_failure) ||
      (!is_own_account && !ChangeServiceConfig2W(handle.get(), SERVICE_CONFIG_SERVICE_SID_INFO, &identifier))) {
    fail("configure the service");
  }
}

}  // namespace

fs::path Services::data_folder(const std::string& name) { return known_folder(CSIDL_COMMON_APPDATA) / name; }

void Services::check_permitted() const {
  if (!root_.empty()) throw InputError("--root does not work on Windows", "install the service on the machine itself");
}

std::vector<fs::path> Services::install(const Service& service) const {
  check_permitted();
  const std::wstring account = wide(account_of(service));
  const ServiceHandle manager = open_manager(SC_MANAGER_CREATE_SERVICE);
  ServiceHandle handle = open_service(service.name, SERVICE_ALL_ACCESS);
  prepare_data_folder(service.name);
  if (handle) stop_service(handle);
  std::vector<fs::path> written{copy_program(service.name)};
  if (!service.secrets.empty()) {
    std::string lines;
    for (const auto& [name, value] : service.secrets) lines += fmt::format("{}={}\n", name, value);
    write_file(written.emplace_back(data_folder(service.name) / service_variables_file), lines);
  }

  const std::wstring name = wide(service.name);
  const std::wstring title = wide(service.description);
  const std::wstring line = wide(fmt::format(R"("{}" {} {} {})", written[0].string(), service_argument, service.name,
                                             quoted_line(service.arguments)));
  if (!handle) {
    handle.reset(CreateServiceW(manager.get(), name.c_str(), title.c_str(), SERVICE_ALL_ACCESS,
                                SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL, line.c_str(),
                                nullptr, nullptr, nullptr, account.c_str(), nullptr));
    if (!handle) fail("create the service");
  } else if (!ChangeServiceConfigW(handle.get(), SERVICE_NO_CHANGE, SERVICE_AUTO_START, SERVICE_NO_CHANGE, line.c_str(),
                                   nullptr, nullptr, nullptr, account.c_str(), nullptr, title.c_str())) {
    fail("change the service");
  }
  configure(handle, service);
  if (!StartServiceW(handle.get(), 0, nullptr)) {
    if (GetLastError() != ERROR_SERVICE_LOGON_FAILED) fail("start the service");
    throw InputError(fmt::format("{} is installed, but cannot log on as {}", service.name, service.account),
                     "enter the account's password in services.msc, and start it there");
  }
  return written;
}

bool Services::is_installed(const std::string& name) const {
  check_permitted();
  return open_service(name, SERVICE_QUERY_STATUS) != nullptr;
}

bool Services::uninstall(const std::string& name) const {
  if (!is_installed(name)) return false;
  open_manager(SC_MANAGER_CREATE_SERVICE);
  const ServiceHandle service = open_service(name, SERVICE_ALL_ACCESS);
  stop_service(service);
  if (!DeleteService(service.get())) fail("remove the service");
  remove_tree(data_folder(name) / service_variables_file);
  if (!is_within(own_program(), program_folder(name))) remove_tree(program_folder(name));
  return true;
}

ServiceState Services::state(const std::string& name) const {
  if (!is_installed(name)) return {"not installed"};
  const DWORD state = status_of(open_service(name, SERVICE_QUERY_STATUS)).dwCurrentState;
  if (state == SERVICE_RUNNING) return {"installed, running", true};
  return {fmt::format("installed, {}; its log is {}", state == SERVICE_STOPPED ? "stopped" : "starting or stopping",
                      (data_folder(name) / service_log_file).string())};
}

fs::path log_on_entry(const std::string& name) { return known_folder(CSIDL_STARTUP) / (name + ".cmd"); }

void start_at_log_on(const fs::path& entry, const std::string& description, const Strings& arguments) {
  Strings words = arguments;
  words.insert(words.begin(), own_program());
  // The file is read in the console's code page, a line at a time.
  write_file(entry, fmt::format("@chcp 65001 >nul\r\n@title {}\r\n@{}\r\n", description, batch_line(words, "%%")));
}

}  // namespace muster::platform
