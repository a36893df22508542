#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/file.h"
#include "controller/settings.h"
#include "net/http.h"
#include "net/link.h"

namespace muster {

inline constexpr const char* authority_file = "authority.pem";
inline constexpr const char* address_setting = "address";

/// A controller on one data folder. A private one serves only this process, and shares its folder with others like it.
class Controller {
 public:
  Controller(const fs::path& data_folder, bool private_lab, ControllerSettings settings = {});
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  /// Opens the network port, and returns the address in use. New tokens carry `advertised`, where that is given.
  net::Address listen(net::Address address, const std::string& advertised);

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
