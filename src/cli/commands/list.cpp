
#include <iostream>
#include <map>

#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/connection.h"
#include "client/follow.h"
#include "client/options.h"
#include "client/submit.h"
#include "reports/reports.h"

namespace muster::cli {
namespace {

ExitCode list_tests(const client::PlanOptions& plan, const client::RunOptions& asked, bool as_json, bool says_why) {
  auto [project, options] = client::prepare_run(plan, asked);
  const bool only_changed = project.plan.reuse != Reuse::off;
  if (says_why && !only_changed) throw InputError("--why goes with --changed", "add --changed");
  client::Connection connection(options.remote);
  project.plan.purpose = Purpose::list;
  RunView view;
  client::follow(connection, client::submit(connection, project, options), client::Follow::own, view, nullptr);
  client::print_problems(view);
  if (as_json) {
    write_json(view, std::cout);
    return view.exit_code();
  }
  // Sources are discovered in any order, and a name comes once however many configurations it runs in.
  std::map<std::string, std::vector<const TestView*>> by_source;
  for (const TestView& test : view.tests) {
    if (!only_changed || !test.listed.why_it_runs.empty()) by_source[view.sources[test.source].name].push_back(&test);
  }
  Screen screen(stdout);
  for (const Suite& suite : project.plan.suites) {
    std::map<std::string_view, std::size_t> first_seen_in;
    for (const TestView* test : std::exchange(by_source[suite.name], {})) {
      if (first_seen_in.try_emplace(test->listed.name, test->source).first->second == test->source) {
        screen.print(printable_line(test->listed.name + (says_why ? ": " + test->listed.why_it_runs : "")));
      }
    }
  }
  screen.flush();
  if (screen.ran_out_of_room()) throw Error("the list was cut short by a full disk", {}, ExitCode::incomplete);
  return view.exit_code();
}

}  // namespace

void add_list_command(Command& muster) {
  Command& command = muster.add_command("list", "Print the selected tests");
  auto& plan = command.own<client::PlanOptions>();
  auto& options = command.own<client::RunOptions>();
  auto& as_json = command.own<bool>();
  auto& says_why = command.own<bool>();
  command.action = [&] { return list_tests(plan, options, as_json, says_why); };
  command.flag("--why", says_why, "With --changed, say why each test would run");
  add_json_option(command, as_json);
  add_plan_options(command, plan, options);
}

}  // namespace muster::cli
