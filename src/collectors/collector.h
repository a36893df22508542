#pragma once

// One kind of diagnostic data. Whatever a collector throws becomes a note, and never a verdict.

#include <functional>
#include <memory>
#include <vector>

#include "base/error.h"
#include "files/path_map.h"
#include "formats/collector_settings.h"
#include "model/run/outcome.h"
#include "platform/process.h"

namespace muster::collectors {

/// How long an outside tool may take to start, to answer or to stop.
inline constexpr Seconds tool_patience_s = 60;

/// Where tests run: one host, or the machine as a whole.
struct HostContext {
  StringMap environment;
  fs::path directory;
  fs::path scratch;                                   ///< The host's own folder.
  platform::NativeHandle view = platform::no_handle;  ///< The FileView in which the host runs, if any.

  platform::Command command(Strings words) const { return {std::move(words), directory, environment}; }
};

/// What an agent knows of a run before any test.
struct RunInfo {
  HostContext host_context;
  PathMap paths;
  Strings assemblies;  ///< Of the .NET suites.
};

/// How the test or the run went that was recorded.
struct Ending {
  Seconds started_at = 0;
  Outcome outcome = Outcome::passed;
  bool others_follow = false;  ///< Its host was given more tests, and may be at the next one already.
};

/// A collector's work for one test, or for the run. It writes below the folder that it was begun with.
class Recording {
 public:
  virtual ~Recording() = default;

  /// The test has run out of time, and its processes are about to be killed.
  virtual void before_kill() {}

  /// Without `keep` its files are thrown away, so it need not write any.
  virtual void end(const Ending& ending, bool keep) = 0;
};

/// Lives for one run on one agent. Several slots call it at once.
class Collector {
 public:
  virtual ~Collector() = default;

  /// Whether a recording must begin before its test does. The agent then gives a host one test at a time.
  virtual bool must_be_on_time() const { return false; }

  /// Adds to the variables of a host that has not yet started.
  virtual void prepare_host(StringMap& /*environment*/, const fs::path& /*scratch*/) {}

  /// `context` outlives the recording. `folder` does not exist yet.
  virtual std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) = 0;
};

/// A recording that has nothing to do until its end, and then only if it is kept.
std::unique_ptr<Recording> written_at_end(std::function<void(const Ending&)> write);

/// Runs a tool, and returns its output. Throws Error unless it succeeds.
std::string output_of(const platform::Command& command);

/// Throws Error, with `remedy`, unless the context's PATH has the program.
void need_program(const std::string& name, const HostContext& host_context, const std::string& remedy);

using Factory = std::unique_ptr<Collector>(const CollectorSettings& settings, const RunInfo& run_info);
Factory system_info, counters, system_log, log_files, stacks, screenshot, video, coverage, command;

}  // namespace muster::collectors
