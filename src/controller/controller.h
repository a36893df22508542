#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/file.h"
#include "controller/api/listening.h"
#include "controller/settings.h"
#include "net/http.h"
#include "net/link.h"
#include "platform/io.h"
#include "store/location.h"

namespace muster {

inline constexpr const char* proxy_setting = "proxy";
inline constexpr const char* authority_file = "authority.pem";
inline constexpr const char* lock_file = "controller.lock";
inline constexpr const char* leader_file = "leader";

class Leadership;

/// Keeps any other controller on SQLite out of a data folder. Throws InputError if one is there.
platform::Handle claim_folder(const fs::path& data_folder);

/// A controller on one data folder. A private one serves only this process, and shares its folder with others like it.
class Controller {
 public:
  /// One that serves others from PostgreSQL needs the `leadership` that it has won.
  Controller(StoreLocation location, bool private_lab, ControllerSettings settings = {},
             const Leadership* leadership = nullptr);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  /// Opens the network port, and returns the address in use.
  net::Address listen(Listening listening);

  /// The API, called in memory with an administrator's rights.
  std::unique_ptr<net::Transport> connect();

  /// The agent's end of an in-memory link.
  std::shared_ptr<net::Link> link_agent(const std::string& name);

  /// Removes what `retention` does not keep. Only a private controller needs to be told.
  void tidy(const Retention& retention, const std::stop_token& stop);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster
