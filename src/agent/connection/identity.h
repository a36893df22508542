#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/text.h"
#include "net/controllers.h"
#include "protocol/token.h"

namespace muster {

/// What `muster agent` was told. Whatever is absent stays as it was at the last start.
struct AgentOptions {
  fs::path data_folder;
  std::optional<std::string> join_token;
  bool rejoin = false;  ///< Enrols afresh, even with another controller.
  std::optional<std::string> name;
  std::optional<std::uint32_t> slots;
  std::optional<std::uint32_t> weight;
  Strings attributes;
  std::optional<std::string> display;  ///< "desktop", "xvfb" or "none".
  std::optional<std::string> cache_size;
  std::optional<std::string> pool;  ///< Makes it a single-use agent of that pool.
};

/// What an agent remembers between starts.
struct Identity {
  std::string name;
  Token credential;
  std::optional<std::uint32_t> slots;
  std::uint32_t weight = 100;
  Strings attributes;
  std::string display = "none";
  std::string cache_size = "20GiB";
};

net::Controllers controllers_of(const Token& token);

/// Nothing if no agent has joined from that folder.
std::optional<Identity> saved_identity(const fs::path& data_folder);

/// Reads the agent's identity, enrolling it first if it has none, and saves the options given.
Identity establish_identity(const AgentOptions& options);

}  // namespace muster
