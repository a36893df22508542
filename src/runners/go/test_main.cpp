#include "runners/go/test_main.h"

namespace muster::go {

void read_test_main(const fs::path& source, TestsByPackage& tests) {
  const std::string text = read_file(source);
  if (!contains(text, "var tests = []testing.InternalTest{")) return;
  std::string import_path;
  Strings names;
  bool is_in_benchmarks = false;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("var ")) is_in_benchmarks = contains(line, "InternalBenchmark");
    if (line.starts_with("\t{\"") && !is_in_benchmarks) names.push_back(split(line, '"').at(1));
    if (line.starts_with("\ttestdeps.ImportPath = \"")) import_path = split(line, '"').at(1);
  }
  tests[import_path] = std::move(names);
}

}  // namespace muster::go
