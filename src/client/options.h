#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.h"

namespace muster::client {

/// What to run. Whatever is given overrides the plan file.
struct PlanOptions {
  Strings targets;
  Strings arguments;  ///< Those after `--`.
  std::optional<std::string> filter;
  Strings require;
  Strings matrix;
  Strings environment_only;
  Strings configurations;
  Strings files;
  std::optional<std::string> slice;
  std::optional<std::uint32_t> slice_size;
  std::optional<std::string> slice_time;
  std::optional<std::string> shard;
  Strings timings;
  std::optional<std::string> isolate;
  std::optional<std::string> timeout;
  std::optional<std::string> wait;
  std::optional<std::uint32_t> retries;
  std::optional<std::uint32_t> retry_budget;
  std::optional<std::uint32_t> minimum_tests;
  std::optional<std::int32_t> priority;
  std::optional<std::string> project;
  Strings quarantine;
  std::uint32_t repeat = 1;
  std::string settings;
  bool fail_fast = false;
  bool fail_on_flaky = false;
  bool every_agent = false;
  bool no_build = false;
  bool dry_run = false;
  Strings collect;
  bool xvfb = false;
  bool spread = false;
  Strings variables;  ///< As NAME=VALUE, or NAME for the value that it has here.
  std::optional<std::string> build_configuration;
  std::optional<std::string> target_framework;
  Strings build_properties;
  bool no_restore = false;
  bool changed = false;
  bool unchanged_too = false;  ///< Overrides the plan's `changed = true`.
  bool audit = false;
  std::string records;  ///< A folder.
};

/// Where to run it, and what to show of it.
struct RunOptions {
  bool remote = false;
  bool detach = false;
  std::optional<std::uint32_t> jobs;
  Strings attributes;  ///< Of this machine, for a local run.
  Strings secrets;     ///< Names of variables.
  Strings labels;
  Strings reports;
  std::string artifacts;
  bool quiet = false;
  bool verbose = false;
};

}  // namespace muster::client
