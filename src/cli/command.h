#pragma once

// A command and its options as data, from which come the parser, `--help`, the man page, docs/commands.md and the
// completions. Only command_line.cpp includes the parsing library, which is slow to compile.

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace muster::cli {

struct Option {
  /// The value of a flag that prints a text in place of running a command.
  struct Printed {
    std::string text;
  };

  using Variable = std::variant<Printed, bool*, std::string*, Strings*, std::uint16_t*, std::uint32_t*,
                                std::optional<std::string>*, std::optional<std::int32_t>*,
                                std::optional<std::uint32_t>*, std::optional<std::uint64_t>*, std::optional<double>*>;

  /// Such as "-j" and "--jobs". None for a positional argument.
  Strings spellings() const;

  Option& required();
  Option& positive();
  Option& between(double least, double most);
  Option& one_of(Strings values);

  /// The others must have been declared already.
  Option& excludes(Strings others);

  std::string names;       ///< Such as "-j,--jobs", or "targets" for a positional argument.
  std::string value_name;  ///< Such as "N". Empty for a flag.
  std::string about;
  std::string group;  ///< Its heading in `--help`.
  Variable variable;
  bool is_required = false;
  bool is_positive = false;
  std::optional<std::pair<double, double>> range;
  Strings choices;
  Strings excluded;
};

struct Command {
  Command& add_command(const std::string& word, std::string description);

  /// A variable that belongs to this command alone, and lives as long as it.
  template <class Value>
  Value& own() {
    return *static_cast<Value*>(variables.emplace_back(std::make_shared<Value>()).get());
  }

  Option& option(std::string names, Option::Variable variable, std::string value_name, std::string description);
  Option& flag(std::string names, bool& variable, std::string description);

  /// The options and commands that are added from now on stand under this heading.
  void start_group(std::string heading) { open_group = std::move(heading); }

  /// This command and those below it, but for the hidden ones.
  std::vector<const Command*> documented() const;

  std::string name;
  std::string path;  ///< Such as "muster runs show".
  std::string about;
  std::string group;
  std::string footer;
  bool is_hidden = false;
  std::function<ExitCode()> action;  ///< Throws Error. Without one, the command only holds others.
  Strings* after_dashes = nullptr;   ///< Where the arguments after `--` go, if it takes any.
  StringMap removed_options;         ///< What to write in place of each.
  std::list<Option> options;
  std::list<Command> subcommands;
  std::string open_group;
  std::vector<std::shared_ptr<void>> variables;
};

}  // namespace muster::cli
