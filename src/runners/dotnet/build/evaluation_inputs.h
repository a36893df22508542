#pragma once

// What decides MSBuild's evaluation of a project. Its own list of imports leaves out the files that a condition, a
// wildcard or a property function looked for, so Muster watches its system calls.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/tracing.h"

namespace muster::dotnet {

/// A path that MSBuild came to, whether or not anything was there.
struct EvaluationInput {
  std::string path;
  std::string state;
  std::string content;  ///< Its digest, if the file was so new that another change might have left its times alone.
  std::string names;    ///< Their digest, if it is a folder that MSBuild listed.
};

bool is_as_it_was(const EvaluationInput& input);

/// Gathers the inputs of one call of MSBuild.
class EvaluationWatcher {
 public:
  /// `scratch` is Muster's own folder for the call, and `dotnet_root` holds the SDKs.
  EvaluationWatcher(fs::path scratch, fs::path dotnet_root)
      : scratch_(std::move(scratch)), dotnet_root_(std::move(dotnet_root)) {}

  /// For a Tracer.
  void see(const platform::Access& access) noexcept;

  /// Once the Tracer has gone. Nothing if another call with the same files might give another answer.
  std::optional<std::vector<EvaluationInput>> inputs() const;

 private:
  void see_path(const platform::Access& access);

  fs::path scratch_;
  fs::path dotnet_root_;
  std::map<std::string, EvaluationInput> inputs_;
  std::set<std::string> read_outside_dotnet_;
  unsigned programs_ = 0;
  bool has_unseen_inputs_ = false;
};

}  // namespace muster::dotnet
