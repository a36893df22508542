#include "runners/dotnet/coverage_files.h"

#include "base/crypto.h"
#include "formats/collector_settings.h"

namespace muster::dotnet {

void keep_coverage(const Strings& files, const SuiteSetup& setup, const fs::path& artifacts) {
  const std::string host = random_hex(4);
  for (const fs::path file : files) {
    const bool is_text = setup.collector == CoverageCollector::coverlet;
    const std::string content = is_text ? setup.paths.restore(read_file(file)) : read_file(file);
    write_file(artifacts / host / file.filename(), content);
    if (is_text && file.extension() == ".info")
      write_file(artifacts / own_coverage_folder / (host + (setup.paths.in_place() ? ".lcov" : ".unsifted.lcov")),
                 content);
  }
}

}  // namespace muster::dotnet
