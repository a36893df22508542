#pragma once

// Rows that a spreadsheet has for its readers, and that must not be taken for data.

#include "formats/data_table.h"

namespace muster {

/// Whether the first row gives the units of the columns of numbers.
bool starts_with_units(const DataTable& table);

/// Whether the last row sums up the others.
bool ends_with_total(const DataTable& table);

}  // namespace muster
