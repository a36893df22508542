#pragma once

#include <functional>
#include <string>

#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {

using TestPredicate = std::function<bool(const FoundTest&)>;

/// Reads NUnit's test selection language, which its adapter applies to a run but not to a listing. Throws InputError.
TestPredicate parse_nunit_where(const std::string& expression);

}  // namespace muster::dotnet
