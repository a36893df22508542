#include "cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/dotnet_test_options.h"
#include "platform/mishaps.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

void add_commands(Command& muster, const std::string& program) {
  muster.option("--version", Option::Printed{"muster " + version()}, "", "Print the version");
  muster.start_group("Running tests");
  add_run_command(muster);
  add_list_command(muster);
  add_watch_command(muster);
  add_load_command(muster);
  add_init_command(muster);
  add_import_command(muster);
  add_merge_command(muster);
  muster.start_group("Results");
  add_runs_command(muster);
  add_tests_command(muster);
  add_ui_command(muster);
  muster.start_group("Using a lab");
  add_login_command(muster);
  add_logout_command(muster);
  add_agents_command(muster);
  add_pools_command(muster);
  add_doctor_command(muster);
  muster.start_group("Hosting a lab");
  add_controller_command(muster);
  add_agent_command(muster, program);
  add_service_command(muster);
  add_token_command(muster);
  add_audit_command(muster);
  muster.start_group("Shell");
  add_completions_command(muster);
  add_reference_command(muster);
}

CLI::Option* declare(CLI::App& app, const Option& option, const Option::Printed& printed) {
  return app.set_version_flag(option.names, printed.text, option.about);
}

CLI::Option* declare(CLI::App& app, const Option& option, bool* flag) {
  return app.add_flag(option.names, *flag, option.about);
}

template <class Value>
CLI::Option* declare(CLI::App& app, const Option& option, Value* value) {
  CLI::Option* added = app.add_option(option.names, *value, option.about)->option_text(option.value_name);
  // One value each time, so that a target may follow.
  if (std::is_same_v<Value, Strings> && option.names.starts_with('-')) added->allow_extra_args(false);
  return added;
}

void add_option(CLI::App& app, const Option& option) {
  CLI::Option* added =
      std::visit([&](const auto& variable) { return declare(app, option, variable); }, option.variable);
  if (!option.group.empty()) added->group(option.group);
  if (option.is_required) added->required();
  if (option.is_positive) added->check(CLI::PositiveNumber);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  for (const std::string& other : option.excluded) added->excludes(other);
  if (!option.range) return;
  const auto [least, most] = *option.range;
  const bool is_whole = !std::holds_alternative<std::optional<double>*>(option.variable);
  added->check(is_whole ? CLI::Range(static_cast<std::int64_t>(least), static_cast<std::int64_t>(most))
                        : CLI::Range(least, most));
}

class Parser {
 public:
  explicit Parser(const Command& muster) : app_(muster.about, muster.name) {
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    add(app_, muster);
  }

  ExitCode run(const Strings& arguments) {
    const auto dashes = std::ranges::find(arguments, "--");
    try {
      Strings words(std::make_reverse_iterator(dashes), arguments.rend() - 1);
      std::ranges::transform(words, words.begin(), without_colon);
      app_.parse(std::move(words));
      hand_options_down();
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return ExitCode::passed;
    } catch (const CLI::ExtrasError&) {
      refuse_extra(app_.remaining(true).front());
    } catch (const CLI::ParseError& error) {
      throw InputError(error.what(), fmt::format("see `{} --help`", command().path));
    }
    if (arguments.end() - dashes > 1) {
      if (command().after_dashes == nullptr) {
        throw InputError(fmt::format("`{}` takes no arguments after --", command().path), "leave them out");
      }
      command().after_dashes->assign(dashes + 1, arguments.end());
    }
    if (command().action) return command().action();
    print_error_text(chosen().help());
    return ExitCode::bad_input;
  }

 private:
  void add(CLI::App& app, const Command& declared) {
    commands_[&app] = &declared;
    app.footer(declared.footer);
    for (const Option& option : declared.options) add_option(app, option);
    for (const Command& below : declared.subcommands) {
      const std::string group = below.group.empty() ? "Commands" : below.group;
      add(*app.add_subcommand(below.name, below.about)->group(below.is_hidden ? "" : group), below);
    }
  }

  CLI::App& chosen() {
    CLI::App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  const Command& command() { return *commands_.at(&chosen()); }

  /// `muster runs --remote show` means `muster runs show --remote`.
  void hand_options_down() {
    for (const CLI::App* parent = chosen().get_parent(); parent != nullptr; parent = parent->get_parent()) {
      for (const CLI::Option* given : parent->parse_order()) {
        const std::string name = "--" + given->get_single_name();
        CLI::Option* own = chosen().get_option_no_throw(name);
        if (own == nullptr)
          throw InputError(fmt::format("`{}` does not take {}", command().path, name), "leave it out");
        if (own->count() == 0) own->add_result(given->results())->run_callback();
      }
    }
  }

  [[noreturn]] void refuse_extra(const std::string& word) {
    Strings known;
    const bool is_option = word.starts_with('-');
    for (const CLI::Option* option : chosen().get_options()) {
      if (is_option && !option->get_lnames().empty()) known.push_back("--" + option->get_lnames().front());
    }
    for (const Command& below : command().subcommands) {
      if (!is_option && !below.is_hidden) known.push_back(below.name);
    }
    // A stray word may well be a token.
    const std::string shown = word.substr(0, word.find_first_of(":="));
    const StringMap& removed = command().removed_options;
    throw InputError(fmt::format("`{}` does not know \"{}\"", command().path, shown),
                     removed.contains(shown) ? removed.at(shown) : suggestion(shown, known));
  }

  CLI::App app_;
  std::map<const CLI::App*, const Command*> commands_;
};

}  // namespace

ExitCode run_command_line(const Strings& arguments) {
  try {
    Command muster{.name = "muster",
                   .path = "muster",
                   .about = "Muster runs your tests on all your cores and machines, and accounts for every one."};
    add_commands(muster, arguments.front());
    return Parser(muster).run(arguments);
  } catch (const Error& error) {
    print_error(error.what(), error.hint());
    return error.code();
  } catch (const std::exception& error) {
    print_error(error.what(), platform::is_shortage(error) ? "Muster ran out of memory, processes or open files" : "");
    return ExitCode::incomplete;
  }
}

}  // namespace muster::cli
