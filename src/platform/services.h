#pragma once

// Starting this program with the machine, or with a user's desktop.

#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster::platform {

struct Service {
  std::string name;
  std::string description;
  std::string account;  ///< Made if there is none.
  Strings arguments;
  StringMap secrets;        ///< Variables kept where only the administrator can read them. Empty keeps earlier ones.
  bool runs_tests = false;  ///< It is confined less, since tests use compilers, browsers and debuggers.
};

struct ServiceState {
  std::string description;
  bool is_well = false;
};

/// The service manager of this machine, or with `root` that of a system which is not running.
class Services {
 public:
  explicit Services(fs::path root) : root_(std::move(root)) {}

  static fs::path data_folder(const std::string& name);

  /// Also starts it, on this machine. Returns the files written.
  std::vector<fs::path> install(const Service& service) const;

  /// False if there was none. Its account and data stay.
  bool uninstall(const std::string& name) const;
  bool is_installed(const std::string& name) const;
  ServiceState state(const std::string& name) const;

 private:
  fs::path below_root(const fs::path& path) const;
  Strings systemctl(Strings arguments) const;
  void check_permitted() const;

  fs::path root_;
};

/// The file that starts `name` when this user logs on to a desktop.
fs::path log_on_entry(const std::string& name);
void start_at_log_on(const fs::path& entry, const std::string& description, const Strings& arguments);
ServiceState log_on_state(const std::string& name);

}  // namespace muster::platform
