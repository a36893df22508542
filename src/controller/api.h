#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "controller/hooks.h"
#include "controller/hub.h"
#include "files/blobs.h"
#include "net/server.h"

namespace muster {

/// What the API's handlers work with.
struct Services {
  Store& reader;  ///< A connection of its own, so that reads never wait for a commit.
  Store& writer;
  Hub& hub;
  const BlobStore& blobs;
  const Hooks& hooks;
  net::Loop& workers;
  fs::path data_folder;
  std::string owner;
  bool private_lab = false;
};

/// One request that has passed the checks of token and role.
struct Call {
  TokenRecord caller;
  std::string item;  ///< The part of the path that `*` matched.
  StringMap query;
  std::string body;
  net::Respond respond;

  std::uint64_t number(const std::string& name, std::uint64_t otherwise) const;

  /// The project asked for, or the only one that the token may use; empty for all. Refuses any other.
  std::string project(const std::string& asked) const;
};

/// A request that is understood and turned down.
class Refusal : public InputError {
 public:
  Refusal(int status, const std::string& message, std::string hint = {})
      : InputError(message, std::move(hint)), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

struct Route {
  std::string method;
  std::string path;
  std::vector<Role> roles;

  /// Runs on a worker and may block. It calls `respond` now or later, unless it throws.
  void (*handle)(Services& services, Call& call);
};

std::vector<Route> run_routes();
std::vector<Route> lab_routes();

/// Runs `task`, and answers with the error if it throws one.
void answer_errors(const net::Respond& respond, const std::function<void()>& task);

/// Decides what to do with a request. With a `trusted` caller no token is needed. Blocks.
net::Admission admit(Services& services, const net::Request& head, const TokenRecord* trusted);

}  // namespace muster
