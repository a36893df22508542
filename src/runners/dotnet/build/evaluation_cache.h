#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/process.h"
#include "runners/dotnet/build/evaluation_inputs.h"

namespace muster::dotnet {

struct Evaluation {
  Strings test_projects;  ///< The properties of each, for each of its target frameworks.
  std::vector<EvaluationInput> inputs;
};

/// Keeps MSBuild's latest answer to one command, for as long as its variables and inputs stay the same.
class EvaluationCache {
 public:
  /// `targets` is the text of what Muster adds to the projects.
  EvaluationCache(const platform::Command& command, std::string_view targets);

  std::optional<Evaluation> load() const;

  /// Does nothing if the folder cannot be written to.
  void store(const Evaluation& evaluation) const;

 private:
  std::string seal(std::string_view evaluation) const;

  fs::path file_;
  std::string key_;
};

}  // namespace muster::dotnet
