#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "client/desk/unshipped_files.h"
#include "client/options.h"
#include "model/plan/plan.h"
#include "net/controllers.h"
#include "protocol/token.h"
#include "store/location.h"

namespace muster {
class Controller;
}

namespace muster::client {

inline constexpr Seconds wait_for_lost_controller_s = 60;
inline constexpr Seconds redial_pause_s = 0.25;

fs::path login_file();

/// MUSTER_TOKEN, or else what `muster login` remembered.
std::optional<Token> remembered_token();

/// The controller that a command talks to: one across the network, or one within this process.
class Connection {
 public:
  /// The remembered controller, or the one of this user's local runs.
  explicit Connection(bool remote);
  explicit Connection(const Token& token);
  explicit Connection(const StoreLocation& location);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  static Connection remote() { return Connection(true); }
  static Connection local() { return Connection(false); }

  bool is_remote() const { return !controller_; }

  /// Makes this machine the only agent of a local lab. It looks for installed software only if `plan` may need it.
  void add_this_machine(const Plan& plan, const RunOptions& options);

  /// From now on, a call that names no project is about this repository's.
  void set_repository(std::string name) { repository_ = std::move(name); }

  /// What only the process that submitted a run knows of it.
  struct OwnRun {
    UnshippedFiles unshipped;
    StringMap secrets;
  };

  OwnRun& own_run() { return own_run_; }

  /// Makes a run the one that "last" stands for in the current folder's repository.
  void remember_as_last(const std::string& run) const;

  /// `run`, or for "last" the remembered number. If there is none it stays "last": the caller's latest anywhere.
  std::string resolve(const std::string& run) const;

  /// Another connection, for another thread.
  std::unique_ptr<net::Transport> connect() const;

  /// `path` follows /api/v1/. Returns the reply's body, and throws Error for a refusal.
  std::string call(const std::string& method, const std::string& path, std::string body = {},
                   std::string_view content_type = net::json_type);

  /// The same over a connection from `connect`.
  std::string call(net::Transport& transport, const std::string& method, const std::string& path, std::string body,
                   std::string_view content_type) const;

 private:
  struct LocalAgent;

  void open(const StoreLocation& location);
  fs::path last_run_file() const;

  std::string repository_;
  OwnRun own_run_;
  std::optional<net::Controllers> remote_;
  std::unique_ptr<Controller> controller_;
  std::unique_ptr<net::Transport> transport_;
  std::unique_ptr<LocalAgent> agent_;
};

}  // namespace muster::client
