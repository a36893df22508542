#include "cli/command.h"

#include <algorithm>

namespace muster::cli {

Strings Option::spellings() const {
  Strings all = split(names, ',');
  std::erase_if(all, [](const std::string& name) { return !name.starts_with('-'); });
  return all;
}

Option& Option::required() {
  is_required = true;
  return *this;
}

Option& Option::positive() {
  is_positive = true;
  return *this;
}

Option& Option::between(double least, double most) {
  range = {least, most};
  return *this;
}

Option& Option::one_of(Strings values) {
  choices = std::move(values);
  return *this;
}

Option& Option::excludes(Strings others) {
  excluded = std::move(others);
  return *this;
}

Command& Command::add_command(const std::string& word, std::string description) {
  return subcommands.emplace_back(Command{word, path + " " + word, std::move(description), open_group});
}

Option& Command::option(std::string names, Option::Variable variable, std::string value_name, std::string description) {
  return options.emplace_back(
      Option{std::move(names), std::move(value_name), std::move(description), open_group, std::move(variable)});
}

Option& Command::flag(std::string names, bool& variable, std::string description) {
  return option(std::move(names), &variable, "", std::move(description));
}

std::vector<const Command*> Command::documented() const {
  if (is_hidden) return {};
  std::vector<const Command*> all{this};
  for (const Command& command : subcommands) std::ranges::copy(command.documented(), std::back_inserter(all));
  return all;
}

}  // namespace muster::cli
