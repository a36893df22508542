// Users' files: CSV, and other tools' JUnit and TRX reports. The first byte chooses which.
// Sources: formats/data_table formats/results formats/stray_rows formats/xml platform/* platform/posix/*

#include <fmt/core.h>
#include <sys/mman.h>

#include "formats/data_table.h"
#include "formats/results.h"
#include "fuzz.h"

namespace muster {
namespace {

fs::path as_file(std::string_view text) {
  static const fs::path file = fmt::format("/proc/self/fd/{}", memfd_create("input", 0));
  write_file(file, text);
  return file;
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::string_view text = input.substr(1);
  if (input[0] == 'x') {
    read_results(as_file(text));
  } else {
    const DataTable table = read_data_table(as_file(text), "");
    for (const Strings& row : table.rows) require(row.size() == table.columns.size());
  }
}

}  // namespace muster
