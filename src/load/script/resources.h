#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "files/path_map.h"
#include "formats/data_table.h"
#include "load/script/escaping.h"
#include "protocol/load_job.h"

namespace muster::load {

/// A table, and the place in it that this agent's users have reached.
class Rows {
 public:
  /// Under RowOrder::unique, row N is this agent's if user N, wrapping round, is.
  Rows(DataTable table, RowOrder order, const std::vector<std::uint32_t>& owners, std::uint32_t agent);

  const DataTable& table() const { return table_; }

  /// From any thread. Nothing once unique rows have run out.
  std::optional<std::uint32_t> take();

 private:
  DataTable table_;
  RowOrder order_;
  std::vector<std::uint32_t> own_;
  std::atomic<std::uint64_t> taken_ = 0;
};

/// The files and settings that all of a worker's event loops share. They are gathered before any loop runs.
class Resources {
 public:
  /// With no `environment`, as when a client checks a plan, {{env.NAME}} is a value that is not known yet.
  Resources(const WorkerJob& job, std::optional<StringMap> environment);

  const WorkerJob& job() const { return job_; }
  const PathMap& paths() const { return paths_; }

  /// These throw InputError.
  Rows& rows(const Table& table);
  const std::string& file(const std::string& client_path);

  /// `credentials` is for the values before an "@", which in a URL are its user and password.
  std::string with_environment(std::string text, Escape credentials = Escape::none) const;

  /// Of a shipped file, or of one of this machine's that an {{env.NAME}} names.
  std::string path_of(const std::string& written) const;

  bool knows_environment() const { return environment_.has_value(); }

  /// A name whose value is the same all over this agent.
  std::optional<std::string> constant(const std::string& name) const;

 private:
  std::vector<std::uint32_t> owners_of_users_of(const Table& table) const;

  const WorkerJob& job_;
  PathMap paths_;
  std::optional<StringMap> environment_;
  std::map<std::tuple<std::string, std::string, RowOrder>, Rows> rows_;
  StringMap files_;
};

}  // namespace muster::load
