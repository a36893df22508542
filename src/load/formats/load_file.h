#pragma once

// Reading load tests of every kind into the one model. All of these throw InputError.

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/load/plan.h"
#include "model/plan/plan.h"

namespace muster::load {

/// What the command line says. Whatever is given overrides the file, in every scenario.
struct Overrides {
  Strings parameters;  ///< Each NAME=VALUE.
  Strings hosts;       ///< Each FROM=TO.
  Strings thresholds;
  Strings require;
  std::optional<std::uint32_t> users;
  std::optional<double> rate;
  std::optional<std::uint64_t> iterations;
  std::optional<std::uint32_t> agents;
  std::optional<std::string> duration;
  std::optional<std::string> warm_up;
  std::optional<std::string> http;
  std::string ca_file;
  std::string client_cert;
  std::string client_key;
  std::string proxy;
  std::optional<std::string> abort;
  std::string run_settings;
  bool insecure = false;
  bool no_think = false;
  bool skip_custom = false;
};

struct LoadFile {
  LoadPlan plan;
  std::vector<CollectingRole> roles;
  Strings files;  ///< Patterns of further files to ship with a framework's tests.
  Strings used;   ///< Every file that it names.
};

bool is_url(const std::string& name);

/// A TOML scenario, a .loadtest, a .webtest, or a URL to get again and again.
LoadFile read_load_file(const fs::path& file, const Overrides& overrides);

/// The data, uploads and certificates that a plan's users read, each with the place that names it.
StringMap files_of(const LoadPlan& plan);

/// The text of a TOML load test in `folder` that does the same.
std::string load_file_text(const LoadPlan& plan, const fs::path& folder);

}  // namespace muster::load
