#include "store/tables/history_table.h"

#include <set>

#include "protocol/codec.h"

namespace muster::history_table {
namespace {

struct Key {
  std::string project;
  std::string source;
  std::string configuration;
};

struct Merged {
  History history;
  bool has_row = false;
  std::vector<std::int64_t> updates;  ///< The ids of those that it includes.
};

std::vector<Key> keys_in(Database::Rows row) {
  std::vector<Key> keys;
  while (row.next()) keys.push_back({row.text(0), row.text(1), row.text(2)});
  return keys;
}

/// It needs a snapshot, or an update that is being compacted could count twice or not at all.
Merged merged(Database& database, const Key& key) {
  Merged found{{key.source, key.configuration}};
  if (Database::Rows row = database.query("SELECT tests FROM history WHERE project = ? AND source = ? AND "
                                          "configuration = ?",
                                          key.project, key.source, key.configuration);
      row.next()) {
    found = {decode<History>(row.text(0)), true};
  }
  if (!found.has_row && key.project != default_project)
    found.history = merged(database, {default_project, key.source, key.configuration}).history;
  for (Database::Rows row = database.query("SELECT id, added_at, tests FROM history_updates WHERE project = ? AND "
                                           "source = ? AND configuration = ? ORDER BY id",
                                           key.project, key.source, key.configuration);
       row.next();) {
    found.updates.push_back(row.integer(0));
    merge(found.history, decode<History>(row.text(2)), row.real(1));
  }
  return found;
}

void compact_one(Database& database, const Key& key) {
  Merged found;
  {
    const Database::Transaction snapshot(database, Database::Access::snapshot);
    found = merged(database, key);
  }
  if (found.updates.empty()) return;
  const std::string encoded = encode(found.history);
  Database::Transaction transaction(database);
  for (const std::int64_t id : found.updates) {
    const bool another_came_first = database.run("DELETE FROM history_updates WHERE id = ?", id) == 0;
    if (another_came_first) return;
  }
  database.run(found.has_row ? "UPDATE history SET tests = ?4 WHERE project = ?1 AND source = ?2 AND configuration = ?3"
                             : "INSERT INTO history VALUES (?1, ?2, ?3, ?4)",
               key.project, key.source, key.configuration, Blob{encoded});
  transaction.commit();
}

}  // namespace

void add(Database& database, RunId run, const History& results) {
  database.run(
      "INSERT INTO history_updates (project, source, configuration, added_at, tests) "
      "SELECT project, ?, ?, ?, ? FROM runs WHERE id = ?",
      results.source, results.configuration, unix_now(), Blob{encode(results)}, run);
}

std::vector<History> read(Database& database, const Plan& plan) {
  std::set<std::string> sources;
  for (const Suite& suite : plan.suites) sources.insert(suite.name);
  const Database::Transaction snapshot(database, Database::Access::snapshot);
  std::vector<History> found;
  for (const std::string& source : sources) {
    for (const Key& key : keys_in(database.query(
             "SELECT ?1, ?2, configuration FROM history WHERE project IN (?1, ?3) AND source = ?2 UNION "
             "SELECT ?1, ?2, configuration FROM history_updates WHERE project IN (?1, ?3) AND source = ?2",
             plan.project, source, default_project))) {
      found.push_back(merged(database, key).history);
    }
  }
  return found;
}

void for_each(Database& database, const std::string& project,
              const std::function<void(const std::string& project, const History&)>& visit) {
  const Database::Transaction snapshot(database, Database::Access::snapshot);
  for (const Key& key :
       keys_in(database.query("SELECT project, source, configuration FROM history WHERE ?1 IN ('', project) UNION "
                              "SELECT project, source, configuration FROM history_updates WHERE ?1 IN ('', project)",
                              project))) {
    visit(key.project, merged(database, key).history);
  }
}

void compact(Database& database) {
  const std::vector<Key> keys =
      keys_in(database.query("SELECT DISTINCT project, source, configuration FROM history_updates"));
  for (const Key& key : keys) compact_one(database, key);
}

}  // namespace muster::history_table
