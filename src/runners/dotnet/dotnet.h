#pragma once

#include "runners/framework.h"

namespace muster {

/// MSTest, xUnit, NUnit and TUnit, through VSTest or Microsoft.Testing.Platform.
Framework dotnet_framework();

}  // namespace muster
