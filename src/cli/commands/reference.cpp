// The command reference, as a man page and as docs/commands.md.

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/version.h"
#include "cli/commands/commands.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

struct Term {
  const char* name;
  const char* meaning;
};

constexpr std::array exit_statuses{
    Term{"0", "Every selected test passed, or was skipped by its framework."},
    Term{"1", "A test, its discovery, a script or a load threshold failed."},
    Term{"2", "The command line or an input file is wrong."},
    Term{"3", "Nothing failed, but the run is incomplete."},
    Term{"4", "No tests were selected."},
    Term{"130", "The run was cancelled."},
};

constexpr std::array environment_variables{
    Term{"MUSTER_TOKEN", "The controller to use, in place of that of `muster login`."},
    Term{"MUSTER_DATABASE", "The URL of a controller's PostgreSQL database."},
    Term{"MUSTER_HOME", "Where local history and caches are kept."},
};

/// Such as "-j, --jobs N".
std::string written_form(const Option& option) {
  return std::string(trim(join(option.spellings(), ", ") + " " + option.value_name));
}

/// Such as "muster token revoke TOKEN [OPTION...]".
std::string usage_of(const Command& command) {
  std::string usage = command.path;
  bool has_optional = false;
  for (const Option& option : command.options) {
    if (option.is_required) {
      usage += " " + written_form(option);
    } else if (!option.names.starts_with('-')) {
      usage += " [" + option.value_name + "]";
    } else {
      has_optional = true;
    }
  }
  if (has_optional) usage += " [OPTION...]";
  if (!command.subcommands.empty()) usage += command.action ? " [COMMAND]" : " COMMAND";
  return usage;
}

std::string roff(std::string text) {
  return "\\&" + replace_all(replace_all(std::move(text), "\\", "\\e"), "-", "\\-");
}

std::string roff_entry(const std::string& name, const std::string& meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(name), roff(meaning));
}

std::string man_page(const Command& muster) {
  std::string page = fmt::format(R"(.TH MUSTER 1 "" "muster {}"
.SH NAME
muster \- run tests on all your cores and machines
.SH SYNOPSIS
\fBmuster\fR COMMAND [OPTION...]
.SH COMMANDS
)",
                                 version());
  for (const Command* command : muster.documented()) {
    page += fmt::format(".SS \"{}\"\n{}\n", roff(command->path), roff(command->about));
    for (const Option& option : command->options) page += roff_entry(written_form(option), option.about);
    if (!command->footer.empty()) page += fmt::format(".PP\n{}\n", roff(command->footer));
  }
  page += ".SH EXIT STATUS\n";
  for (const Term& status : exit_statuses) page += roff_entry(status.name, status.meaning);
  page += ".SH ENVIRONMENT\n";
  for (const Term& variable : environment_variables) page += roff_entry(variable.name, variable.meaning);
  return page + ".SH SEE ALSO\nThe manual, which starts at share/doc/muster/README.md.\n";
}

std::string table_heading(const std::string& title) { return fmt::format("\n| {} | Meaning |\n|---|---|\n", title); }

std::string table_row(const std::string& name, const std::string& meaning) {
  return fmt::format("| `{}` | {} |\n", name, replace_all(meaning, "|", "\\|"));
}

std::string markdown_section(const Command& command) {
  std::string text = fmt::format("\n## {}\n\n{}{}\n\n```\n{}\n```\n", command.path, command.about,
                                 command.about.ends_with('.') ? "" : ".", usage_of(command));
  std::optional<std::string> group;
  for (const Option& option : command.options) {
    if (std::exchange(group, option.group) != option.group)
      text += table_heading(option.group.empty() ? "Argument" : option.group);
    text += table_row(written_form(option), option.about);
  }
  group.reset();
  for (const Command& below : command.subcommands) {
    if (below.is_hidden) continue;
    if (std::exchange(group, below.group) != below.group)
      text += table_heading(below.group.empty() ? "Command" : below.group);
    text += fmt::format("| [`{}`](#{}) | {} |\n", below.name, replace_all(below.path, " ", "-"), below.about);
  }
  return command.footer.empty() ? text : fmt::format("{}\n{}\n", text, command.footer);
}

std::string markdown_page(const Command& muster) {
  std::string page = R"(# Command reference

<!-- Generated from src/cli/commands by scripts/update-snapshots. -->

This page lists every command and option, as `--help` and `man muster` do. A value in parentheses is the default. The
[glossary](glossary.md) explains the terms.
)";
  for (const Command* command : muster.documented()) page += markdown_section(*command);
  page += "\n## Exit codes\n" + table_heading("Code");
  for (const Term& status : exit_statuses) page += table_row(status.name, status.meaning);
  page += "\n## Environment variables\n" + table_heading("Variable");
  for (const Term& variable : environment_variables) page += table_row(variable.name, variable.meaning);
  return page;
}

void add_page(Command& muster, const std::string& name, const std::string& about,
              std::string (*write)(const Command&)) {
  Command& command = muster.add_command(name, about);
  command.is_hidden = true;
  command.action = [&muster, write] {
    print_line(trim(write(muster)));
    return ExitCode::passed;
  };
}

}  // namespace

void add_reference_command(Command& muster) {
  add_page(muster, "man-page", "Print the man page", man_page);
  add_page(muster, "reference", "Print docs/commands.md", markdown_page);
}

}  // namespace muster::cli
