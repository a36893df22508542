#pragma once

// The projects in the subfolders of a repository of several kinds.

#include "runners/folders.h"

namespace muster {

/// Whether its projects have nothing to do with the other tests in their folder, and so take no claim from them.
bool shares_its_folder(const Framework& framework);

/// Adds the projects below `top` that those already in `contents` do not run. Those in and below it that need a plan
/// are noted as such.
void add_inner_projects(const fs::path& top, FolderContents& contents);

/// Whether `framework` claims `top` only for files that belong to its projects in `contents`.
bool claims_only_inner_projects(const Framework& framework, const fs::path& top, const FolderContents& contents);

}  // namespace muster
