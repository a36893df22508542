#include <fmt/core.h>

#include "base/version.h"
#include "cli/synopsis.h"

namespace muster::cli {
namespace {

constexpr std::string_view closing_sections = R"(.SH EXIT STATUS
.TP
0
Every selected test passed, or was skipped by its framework.
.TP
1
A test, its discovery, a script or a load threshold failed.
.TP
2
The command line or an input file is wrong.
.TP
3
Nothing failed, but the run is incomplete.
.TP
4
No tests were selected.
.TP
130
The run was cancelled.
.SH ENVIRONMENT
.TP
MUSTER_TOKEN
The controller to use, in place of that of \fBmuster login\fR.
.TP
MUSTER_DATABASE
The URL of a controller's PostgreSQL database.
.TP
MUSTER_HOME
Where local history and caches are kept.
.SH SEE ALSO
The manual, which starts at share/doc/muster/README.md.
)";

std::string roff(std::string text) {
  return "\\&" + replace_all(replace_all(std::move(text), "\\", "\\e"), "-", "\\-");
}

}  // namespace

std::string man_page(const std::vector<Synopsis>& commands) {
  std::string page = fmt::format(R"(.TH MUSTER 1 "" "muster {}"
.SH NAME
muster \- run tests on all your cores and machines
.SH SYNOPSIS
\fBmuster\fR COMMAND [OPTION...]
.SH COMMANDS
)",
                                 version());
  for (const Synopsis& command : commands) {
    page += fmt::format(".SS \"{}\"\n{}\n", roff(command.path), roff(command.about));
    for (const Synopsis::Option& option : command.options) {
      page += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", roff(join(option.spellings, ", ")),
                          option.spellings.empty() || option.value.empty() ? "" : " ", roff(option.value),
                          roff(option.about));
    }
  }
  return page.append(closing_sections);
}

}  // namespace muster::cli
