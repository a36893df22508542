#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"
#include "controller/api/failed_logins.h"
#include "controller/hooks.h"
#include "controller/hub/hub.h"
#include "controller/storage/file_store.h"
#include "net/server.h"

namespace muster {

class RunView;

class Indexer;
class Pools;

/// What the API's handlers work with.
struct Services {
  Store& reader;
  Store& writer;
  Hub& hub;
  FileStore& file_store;
  const Hooks& hooks;
  net::Loop& workers;
  fs::path data_folder;
  std::string owner;
  bool private_lab = false;
  net::Loop* file_workers = &workers;
  net::Loop* submission_workers = &workers;
  std::function<void()> tidy_soon = [] {};
  FailedLogins failed_logins;
  Indexer* indexer = nullptr;
  Pools* pools = nullptr;
  std::mutex adding_run;
  std::atomic<bool> stopping = false;
};

/// One request that has passed the checks of token and role.
struct Call {
  TokenRecord caller;
  std::string item;  ///< The part of the path that `*` matched.
  StringMap query;
  std::string body;
  net::Respond respond;
  std::string peer;  ///< The caller's IP address; empty within this process.

  std::uint64_t number(const std::string& name, std::uint64_t otherwise) const;

  /// The project asked for, or the only one that the token may use; empty for all. Refuses any other.
  std::string project(const std::string& asked) const;

  /// As `project`, but never empty: a run that names none belongs to the repository that the caller works in.
  std::string project_to_run_in(const std::string& asked) const;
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

/// Calls that can be slow have threads of their own, so that they hold up only their own kind.
enum class WorkerPool : std::uint8_t { quick, files, submissions };

struct Route {
  std::string method;
  std::string path;
  std::vector<TokenRole> roles;

  /// Runs on a worker and may block. It calls `respond` now or later, unless it throws.
  void (*handle)(Services& services, Call& call);
  std::size_t most_body_bytes = std::size_t{64} * 1024;
  WorkerPool worker_pool = WorkerPool::quick;
};

std::vector<Route> run_routes();
std::vector<Route> lab_routes();
std::vector<Route> file_routes();
std::vector<Route> record_routes();
std::vector<Route> dashboard_routes();
std::vector<Route> figure_routes();
std::vector<Route> precedent_routes();
std::vector<Route> quarantine_routes();

/// Gives a plan a rule for each quarantine that its project has now.
void apply_quarantines(Services& services, Plan& plan, const StringMap& labels);

/// The run that a call's item names. Refuses one of a project that the caller may not see, as if there were none.
RunRecord run_of(Services& services, const Call& call);
/// The run whose files or records a call is about. An agent may name only one that is open on it.
RunId run_for_files(Services& services, const Call& call);

/// Reads all of its stored events.
RunView view_of(Services& services, const RunRecord& run);

/// A run in JSON, with its progress if it is live.
std::string summary_of(Services& services, const RunRecord& run);

/// What every token for `address` starts from. Empty stands for the address that tokens usually carry.
Token token_without_secret(Services& services, const std::string& address);

/// Writes to the lasting log of administrative actions, as in "removed the agent x".
void record_action(Services& services, const Call& call, const std::string& action);

/// Runs `task`, and answers with the error if it throws one.
void answer_errors(const net::Respond& respond, const std::function<void()>& task);

/// Decides what to do with a request. With a `trusted` caller no token is needed. Blocks.
net::Admission admit(Services& services, const net::Request& head, const TokenRecord* trusted);

}  // namespace muster
