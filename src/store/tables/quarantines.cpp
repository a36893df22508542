#include "store/tables/quarantines.h"

#include "model/plan/labels.h"
#include "model/stable_id.h"

namespace muster::quarantines {

std::string day_of(Seconds unix_time) {
  const std::string time = format_utc(unix_time);
  return time.substr(0, time.find('T'));
}

std::string folder_of_test(Database& database, const Quarantine& quarantine) {
  Database::Rows row =
      database.query(R"(
SELECT coalesce((SELECT value FROM labels WHERE labels.run = runs.id AND name = ?3), '')
FROM runs CROSS JOIN results WHERE project = ?1 AND results.run = runs.id AND test = ?2
ORDER BY outcome IN ('flaky', 'failed', 'timed_out', 'crashed') DESC, runs.id DESC LIMIT 1)",
                     quarantine.project, stable_test_id(quarantine.source, quarantine.name), std::string(folder_label));
  return row.next() ? row.text(0) : "";
}

void save(Database& database, const Quarantine& quarantine) {
  lift(database, quarantine.project, quarantine.source, quarantine.name);
  database.run("INSERT INTO quarantines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", quarantine.project,
               stable_test_id(quarantine.source, quarantine.name), quarantine.source, quarantine.name,
               quarantine.reason, quarantine.last_day, quarantine.author, quarantine.created_at, quarantine.folder);
}

bool lift(Database& database, const std::string& project, const std::string& source, const std::string& name) {
  return database.run("DELETE FROM quarantines WHERE project = ? AND test = ?", project, stable_test_id(source, name)) >
         0;
}

std::vector<Quarantine> in_effect(Database& database, const std::string& project, Seconds at) {
  std::vector<Quarantine> found;
  for (Database::Rows row = database.query("SELECT source, name, reason, last_day, author, created_at, folder "
                                           "FROM quarantines WHERE project = ? AND last_day >= ? ORDER BY source, name",
                                           project, day_of(at));
       row.next();) {
    found.push_back(
        {project, row.text(0), row.text(1), row.text(2), row.text(3), row.text(4), row.real(5), row.text(6)});
  }
  return found;
}

}  // namespace muster::quarantines
