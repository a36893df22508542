#pragma once

// Projects whose frameworks have no runner of their own, and what `muster init` writes for them.

#include <optional>
#include <string>
#include <vector>

#include "runners/framework.h"

namespace muster {

struct PlanEntry {
  std::string title;
  fs::path folder;
  std::string keys;     ///< Of a `junit` suite, but for its name and target.
  std::string command;  ///< A line of shell, which makes it a [[test]] instead.
  std::string advice;
  bool includes_subfolders = false;
};

/// Adds those for the projects that `folder` is, unless one for a folder around it runs them.
void add_plan_entries(const fs::path& folder, std::vector<PlanEntry>& entries);

/// The entries for all such projects in and below `top`, as one draft.
std::optional<SuiteDraft> draft_plan_entries(const fs::path& top, Strings& advice);

}  // namespace muster
