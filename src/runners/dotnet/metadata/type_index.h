#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runners/dotnet/build/test_module.h"

namespace muster::dotnet {

/// Finds types in a test assembly and in the team's libraries beside it, which it reads when first needed.
class TypeIndex {
 public:
  struct Ancestor {
    TypeName name;
    const Type* type = nullptr;  ///< Null for one that the runtime or a test framework defines.
  };

  explicit TypeIndex(const TestModule& module) : module_(module) {}

  /// The type and its base classes, nearest first. Throws InputError if one's library is damaged.
  std::vector<Ancestor> lineage(TypeName name);

  /// Null for a library of the runtime or of a test framework, and for one that is not in the output folder.
  const Assembly* library(const std::string& name);

 private:
  const TestModule& module_;
  std::map<std::string, std::optional<Assembly>> libraries_;
};

}  // namespace muster::dotnet
