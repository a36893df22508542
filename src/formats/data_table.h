#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster {

/// Test data. Every row has a value for each column.
struct DataTable {
  Strings columns;
  std::vector<Strings> rows;
};

/// Reads CSV with a header row or, given the name of its repeated `element`, XML. Throws InputError.
DataTable read_data_table(const fs::path& file, const std::string& element);

}  // namespace muster
