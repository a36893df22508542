// The store's records of what tests took in, for `--changed`.

#include "store/store.h"

namespace muster {

RecordBatch Store::records(const RunRecord& run, bool is_ci, const Strings& keys) {
  const auto reader = readers_.take();
  const Database::Transaction snapshot(*reader, Database::Access::snapshot);
  RecordBatch found;
  for (const std::string& key : keys) {
    for (Database::Rows row = reader->query("SELECT record_id, body FROM reuse_records WHERE project = ?1 AND "
                                            "record_key = ?2 AND ?3 IN ('', ci_user) ORDER BY run DESC LIMIT ?4",
                                            run.project, key, is_ci ? run.user : "", 2 * most_records_of_a_key);
         row.next();) {
      found.records.push_back({key, row.text(0), row.text(1)});
    }
  }
  return found;
}

void Store::add_records(const RunRecord& run, bool is_ci, const RecordBatch& batch) {
  const std::string ci_user = is_ci ? run.user : "";
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(*database_);
  for (const StoredRecord& record : batch.records) {
    database_->run(
        "INSERT INTO reuse_records VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (project, record_key, ci_user, record_id) "
        "DO UPDATE SET run = excluded.run, body = excluded.body",
        run.project, record.key, ci_user, record.id, run.id, Blob{record.body});
    database_->run(
        "DELETE FROM reuse_records WHERE project = ?1 AND record_key = ?2 AND ci_user = ?3 AND run <= (SELECT run FROM "
        "reuse_records WHERE project = ?1 AND record_key = ?2 AND ci_user = ?3 ORDER BY run DESC LIMIT 1 OFFSET ?4)",
        run.project, record.key, ci_user, most_records_of_a_key);
  }
  transaction.commit();
}

}  // namespace muster
