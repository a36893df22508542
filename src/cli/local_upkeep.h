#pragma once

#include "base/file.h"
#include "files/housekeeper.h"

namespace muster {
class Controller;
}

namespace muster::cli {

/// What a local run does on the side: it clears away the scratch folders of killed runs and, once an hour, old history.
/// Work that the run's end cuts short is left to the next run. Throws InputError for bad settings.
Housekeeper::Task local_upkeep(Controller& controller, const fs::path& data_folder);

}  // namespace muster::cli
