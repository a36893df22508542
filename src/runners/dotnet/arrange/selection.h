#pragma once

#include "runners/dotnet/arrange/catalogue.h"

namespace muster::dotnet {

/// How to ask a host for some tests. A name finds the rows that a class or a method has in that very process, and a
/// row's own selector only the row that was listed.
enum class Naming : std::uint8_t { widest, rows, methods };

/// The widest terms that `naming` allows and that stand for `positions` and no others.
Selection select(const Catalogue& catalogue, const SuiteSetup& setup, const Catalogue::Positions& positions,
                 Naming naming);

}  // namespace muster::dotnet
