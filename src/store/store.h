#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "model/run/run_update.h"
#include "protocol/token.h"
#include "protocol/wire.h"
#include "store/location.h"
#include "store/sql/connection_pool.h"
#include "store/tables/history_table.h"
#include "store/tables/result_tables.h"

namespace muster {

inline constexpr const char* address_setting = "address";

struct TokenRecord {
  std::int64_t id = 0;
  TokenRole role = TokenRole::viewer;
  std::string name;     ///< Who it stands for: a person, a pipeline or an agent.
  std::string project;  ///< The only project that it may use; empty for all.
  Seconds created_at = 0;
  bool revoked = false;
};

struct RunQuery {
  std::string project;
  std::size_t most = 0;
  RunId before = 0;  ///< 0 starts from the newest.
  bool live_only = false;
  std::string user;                  ///< Empty for everybody's.
  StringMap labels;                  ///< A run must have them all.
  std::vector<ExitCode> exit_codes;  ///< If there are any, a run must have ended with one.
  Seconds created_from = 0;
  Seconds created_before = 0;  ///< 0 is no limit.
};

struct LiveRunRecord {
  RunId id = 0;
  std::string owner;
  bool cancel_requested = false;
  bool detached = false;
};

/// One line of the log of administrative actions.
struct ActionRecord {
  Seconds done_at = 0;
  std::string actor;
  std::string address;  ///< Empty for someone who worked on the data folder itself.
  std::string action;
};

/// Everything that outlives a controller, but for blobs. Any thread may call it, and a write is on disk when it
/// returns. Writes take turns on one connection, while reads wait for nothing. In the queries an empty project means
/// all of them.
class Store {
 public:
  explicit Store(const StoreLocation& location);

  std::optional<std::string> setting(const std::string& name);
  void set_setting(const std::string& name, const std::string& value);

  /// What a new token carries: the controller's address and those of its standbys, joined by commas.
  std::optional<std::string> addresses();

  /// Returns the new secret, of which only a hash is kept. A token with no name is named after its role and id.
  std::string add_token(const TokenRecord& token);
  std::optional<TokenRecord> find_token(const std::string& secret);
  std::vector<TokenRecord> tokens();
  bool revoke_token(std::int64_t id);

  std::vector<AgentRecord> agents();
  void save_agent(const AgentRecord& agent);
  void remove_agent(const std::string& name);
  void revoke_agent_credentials(const std::string& name);

  /// For a single-use agent, which will never ask why they no longer work.
  void delete_agent_credentials(const std::string& name);

  /// `owner` names the local process that runs it, and is empty for a controller's. Nothing if the key is known.
  std::optional<RunId> add_run(const SubmitRequest& request, const std::string& user, const std::string& owner);
  std::optional<RunId> run_with_key(const std::string& key, const std::string& user);
  std::optional<RunRecord> run(RunId id);

  /// The newest first.
  std::vector<RunRecord> runs(const RunQuery& query);
  Plan plan(RunId id);
  std::vector<LiveRunRecord> live_runs();
  void request_cancel(RunId id);

  /// Commits all of `updates` or none. With the `receipt` of the call before, it adds nothing unless that one failed
  /// to, so a commit that is in doubt can be tried again.
  void append(std::vector<RunUpdate>& updates, const std::string& receipt = {});

  /// Encoded EventBatches from position `first`, stopping once they pass `enough_bytes`, or after a great many.
  Strings batches(RunId id, std::uint64_t first, std::size_t enough_bytes);

  /// Reads a run's events in order, a page at a time.
  void for_each_event(RunId id, const std::function<void(RunEvent)>& visit);
  std::vector<Checkpoint> checkpoints(RunId id);

  /// For the sources of `plan`.
  std::vector<History> history(const Plan& plan);
  void for_each_history(const std::string& project,
                        const std::function<void(const std::string& project, const History&)>& visit);

  /// A connection for the queries of store/tables. A thread must give it back before it calls the store again.
  ConnectionPool::Connection read() { return readers_.take(); }

  /// For the changes of store/tables.
  void write(const std::function<void(Database&)>& change);

  /// What `--changed` has recorded under `keys` in the run's project. A CI run gets only what its user's CI runs made.
  RecordBatch records(const RunRecord& run, bool is_ci, const Strings& keys);
  /// They last as long as the run.
  void add_records(const RunRecord& run, bool is_ci, const RecordBatch& batch);

  void add_action(const ActionRecord& action);

  /// The newest first.
  std::vector<ActionRecord> actions(std::size_t most);

  /// `never` for a live run, and nothing for one that is gone.
  std::optional<Seconds> run_ended_at(RunId id);

  /// Removes a few of the runs that ended too long ago or have `most_runs` newer ones, but none that is live or ended
  /// after `spared_after`. Says whether there may be more.
  bool remove_old_runs(Seconds ended_before, std::size_t most_runs, Seconds spared_after);

  /// Takes one short step towards keeping at most `most_bytes` of compressed output: the oldest runs lose theirs,
  /// unless they are live or ended after `spared_after`. It also compresses what older versions stored. Says whether
  /// there may be more to do.
  bool trim_output(std::uint64_t most_bytes, Seconds spared_after);

  /// Writes the store as it is at one moment to SQLite in another data folder, without holding up its other users.
  void copy_to(const fs::path& data_folder);

 private:
  bool repack_some_events();

  std::mutex mutex_;
  std::unique_ptr<Database> database_;  ///< For writes, under `mutex_`.
  ConnectionPool readers_;
};

}  // namespace muster
