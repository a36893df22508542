#pragma once

#include "runners/framework.h"

namespace muster {

/// MSTest, xUnit, NUnit and TUnit, through VSTest or Microsoft.Testing.Platform.
Framework dotnet_framework();

namespace dotnet {

/// A suite has this option if each host's tests are to do without the other classes, as under `--changed`.
inline constexpr const char* apart_option = "classes_apart";

}  // namespace dotnet

}  // namespace muster
