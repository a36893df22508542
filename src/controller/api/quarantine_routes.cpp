// The API for a project's quarantines.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "controller/api/api.h"
#include "controller/api/json.h"
#include "model/plan/labels.h"
#include "model/plan/one_test.h"
#include "store/tables/quarantines.h"

namespace muster {
namespace {

constexpr std::size_t longest_reason = 500;
constexpr std::size_t longest_project_name = 200;

Json json_of_quarantine(const quarantines::Quarantine& quarantine) {
  return {{"source", quarantine.source},
          {"name", quarantine.name},
          {"reason", quarantine.reason},
          {"last_day", quarantine.last_day},
          {"author", quarantine.author}};
}

bool is_day(const std::string& text) {
  const Strings parts = split(text, '-');
  if (parts.size() != 3 || text.size() != 10 || text.find_first_not_of("0123456789-") != std::string::npos ||
      parts[0].size() != 4 || parts[1].size() != 2) {
    return false;
  }
  return (std::chrono::year(std::stoi(parts[0])) / std::stoi(parts[1]) / std::stoi(parts[2])).ok();
}

void list_quarantines(Services& services, Call& call) {
  const std::vector<quarantines::Quarantine> standing =
      quarantines::in_effect(*services.reader.read(), call.project_to_run_in(call.query["project"]), unix_now());
  Json listed = Json::array();
  for (const quarantines::Quarantine& quarantine : standing) listed.push_back(json_of_quarantine(quarantine));
  call.respond({200, dump(listed)});
}

void add_quarantine(Services& services, Call& call) {
  const Json asked = parse_object(call.body, {"project", "source", "name", "reason", "last_day"});
  quarantines::Quarantine quarantine{call.project_to_run_in(asked.value("project", "")),
                                     asked.value("source", ""),
                                     asked.value("name", ""),
                                     printable_line(trim(asked.value("reason", ""))),
                                     asked.value("last_day", ""),
                                     call.caller.name,
                                     unix_now()};
  if (quarantine.source.empty() || quarantine.name.empty()) throw InputError("a quarantine needs a source and a name");
  if (quarantine.project.size() > longest_project_name) throw InputError("a project's name has at most 200 bytes");
  if (quarantine.reason.empty() || quarantine.reason.size() > longest_reason)
    throw InputError(fmt::format("a quarantine needs a reason of up to {} bytes", longest_reason));
  if (!is_day(quarantine.last_day) || quarantine.last_day < quarantines::day_of(quarantine.created_at))
    throw InputError("a quarantine's last day must be today or later, in UTC", "write it as YYYY-MM-DD");
  quarantine.folder = quarantines::folder_of_test(*services.reader.read(), quarantine);
  services.writer.write([&](Database& database) { quarantines::save(database, quarantine); });
  record_action(services, call,
                fmt::format("quarantined {} of {} in {} until {}: {}", quarantine.name, quarantine.source,
                            quarantine.project, quarantine.last_day, quarantine.reason));
  call.respond({200, dump(json_of_quarantine(quarantine))});
}

void lift_quarantine(Services& services, Call& call) {
  const std::string project = call.project_to_run_in(call.query["project"]);
  const std::string& source = call.query["source"];
  const std::string& name = call.query["name"];
  services.writer.write([&](Database& database) {
    if (!quarantines::lift(database, project, source, name)) throw Refusal(404, "that test is not quarantined");
  });
  record_action(services, call, fmt::format("lifted the quarantine of {} of {} in {}", name, source, project));
  call.respond({200, "{}"});
}

}  // namespace

void apply_quarantines(Services& services, Plan& plan, const StringMap& labels) {
  // A rerun's plan has those of its day.
  std::erase_if(plan.rules, is_project_quarantine);
  if (plan.load) return;
  for (const quarantines::Quarantine& quarantine :
       quarantines::in_effect(*services.reader.read(), plan.project, unix_now())) {
    if (quarantine.folder == folder_in(labels) && std::ranges::count(plan.suites, quarantine.source, &Suite::name) > 0)
      plan.rules.push_back(project_quarantine(quarantine.source, quarantine.name));
  }
}

std::vector<Route> quarantine_routes() {
  const std::vector readers{TokenRole::viewer, TokenRole::user, TokenRole::admin};
  const std::vector users{TokenRole::user, TokenRole::admin};
  return {{"GET", "quarantines", readers, list_quarantines},
          {"POST", "quarantines", users, add_quarantine},
          {"DELETE", "quarantines", users, lift_quarantine}};
}

}  // namespace muster
