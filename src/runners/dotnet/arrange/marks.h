#pragma once

// What each framework's attributes say about running tests together or apart. Listings leave nearly all of it out.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runners/dotnet/metadata/type_index.h"

namespace muster::dotnet {

struct Dependency {
  std::string type;    ///< Empty for the test's own class.
  std::string method;  ///< Empty for all of them.
};

/// The marks on an assembly, a class or a method, in terms that all frameworks share.
struct Marks {
  bool apart = false;                 ///< No other test of the assembly runs meanwhile.
  std::optional<std::int32_t> order;  ///< Its place among its neighbours. Those without one come last.
  bool serial = false;                ///< What it holds runs one test at a time.
  bool parallel_methods = false;      ///< The methods of one class may run side by side.
  bool class_set_up = false;
  bool is_explicit = false;
  bool may_repeat = false;            ///< The team's own attribute runs it, and may give several results.
  Strings bonds;                      ///< Tests that share one run in the same host.
  std::map<std::string, bool> locks;  ///< For each resource, whether it is needed exclusively.
  std::vector<Dependency> dependencies;
};

/// Adds what `attributes` say. `index` lets a team's own attribute count as the framework's that it derives from.
void add_marks(Marks& marks, const Attributes& attributes, const std::string& assembly, TypeIndex& index);

/// The bond of an xUnit collection, known by its name or by its definition's type.
std::string collection_bond(const std::string& name_or_type);

}  // namespace muster::dotnet
