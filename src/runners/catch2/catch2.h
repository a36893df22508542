#pragma once

#include "runners/framework.h"
#include "runners/xml_stream/dialect.h"

namespace muster {

/// Catch2 2 and 3.
Framework catch2_framework();

const xml_stream::Dialect& catch2_dialect();

}  // namespace muster
