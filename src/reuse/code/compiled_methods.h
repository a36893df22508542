#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/file.h"
#include "reuse/code/outline.h"

namespace muster::reuse {

/// The methods that .NET compiled, and so may have run, in some processes.
class CompiledMethods {
 public:
  /// Makes each runtime that starts with these variables list them in `folder`.
  static void ask_for(StringMap& environment, const fs::path& folder);

  /// Reads those lists, and returns how many there were.
  std::size_t take_from(const fs::path& folder);
  void add(std::string_view line);

  bool has_any_of(const std::string& assembly) const { return methods_.contains(assembly); }

  /// Nothing if the assembly's methods may have run without being listed, or one that is listed cannot be found.
  std::optional<std::set<std::string>> parts_of(const Outline& outline) const;

 private:
  std::map<std::string, std::set<std::string>> methods_;  ///< For each assembly, as in "Shop.Cart+Line::Add".
};

}  // namespace muster::reuse
