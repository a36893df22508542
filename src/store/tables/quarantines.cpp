#include "store/tables/quarantines.h"

#include "model/stable_id.h"

namespace muster::quarantines {

std::string day_of(Seconds unix_time) {
  const std::string time = format_utc(unix_time);
  return time.substr(0, time.find('T'));
}

void save(Database& database, const Quarantine& quarantine) {
  lift(database, quarantine.project, quarantine.source, quarantine.name);
  database.run("INSERT INTO quarantines VALUES (?, ?, ?, ?, ?, ?, ?, ?)", quarantine.project,
               stable_test_id(quarantine.source, quarantine.name), quarantine.source, quarantine.name,
               quarantine.reason, quarantine.last_day, quarantine.author, quarantine.created_at);
}

bool lift(Database& database, const std::string& project, const std::string& source, const std::string& name) {
  return database.run("DELETE FROM quarantines WHERE project = ? AND test = ?", project, stable_test_id(source, name)) >
         0;
}

std::vector<Quarantine> in_effect(Database& database, const std::string& project, Seconds at) {
  std::vector<Quarantine> found;
  for (Database::Rows row = database.query("SELECT source, name, reason, last_day, author, created_at FROM quarantines "
                                           "WHERE project = ? AND last_day >= ? ORDER BY source, name",
                                           project, day_of(at));
       row.next();) {
    found.push_back({project, row.text(0), row.text(1), row.text(2), row.text(3), row.text(4), row.real(5)});
  }
  return found;
}

}  // namespace muster::quarantines
