#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace muster::cli {

/// What `--help` says of one command.
struct Synopsis {
  struct Option {
    Strings spellings;  ///< Such as "-j" and "--jobs". None for a positional argument.
    std::string value;  ///< Such as "N". Empty for a flag.
    std::string about;
  };

  std::string path;  ///< Such as "muster runs show".
  std::string about;
  std::vector<Option> options;
  StringMap subcommands;  ///< What each is for, by name.
};

/// Both take every command, with `muster` itself first.
std::string man_page(const std::vector<Synopsis>& commands);
std::string completion_script(const std::vector<Synopsis>& commands, const std::string& shell);

}  // namespace muster::cli
