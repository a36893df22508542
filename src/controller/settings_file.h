#pragma once

#include <string>

#include "controller/settings.h"

namespace muster {

/// The folder of `--data`, or the usual one.
fs::path controller_folder(const std::string& given);

/// `--database`, or else MUSTER_DATABASE. Empty if there is neither.
std::string database_url(const std::string& given = {});

/// These read a data folder's controller.toml, which need not exist. They throw InputError.
ControllerSettings read_controller_file(const fs::path& data_folder);
Retention read_local_retention(const fs::path& data_folder);

}  // namespace muster
