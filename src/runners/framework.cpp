#include "runners/framework.h"

#include "base/error.h"
#include "model/load_testing.h"
#include "runners/cargo/cargo.h"
#include "runners/catch2/catch2.h"
#include "runners/command/command.h"
#include "runners/ctest/ctest.h"
#include "runners/ctest/project/detection.h"
#include "runners/doctest/doctest.h"
#include "runners/dotnet/dotnet.h"
#include "runners/go/go.h"
#include "runners/googletest/googletest.h"
#include "runners/javascript/javascript.h"
#include "runners/pytest/pytest.h"
#include "runners/report_files/report_files.h"

namespace muster {

const std::vector<Framework>& frameworks() {
  static const std::vector<Framework> all = [] {
    std::vector<Framework> known{dotnet_framework(), googletest_framework(), catch2_framework(), doctest_framework(),
                                 ctest::with_detection(ctest_framework())};
    if (has_load_testing()) known.push_back(load_testing().webtest_framework());
    known.insert(known.end(), {pytest_framework(), go_framework(), cargo_framework(), jest_framework(),
                               vitest_framework(), playwright_framework(), junit_framework(), command_framework()});
    return known;
  }();
  return all;
}

const Framework& framework_named(const std::string& name) {
  Strings names;
  for (const Framework& framework : frameworks()) {
    if (framework.name == name) return framework;
    names.push_back(framework.name);
  }
  throw InputError("there is no runner \"" + name + "\"", suggestion(name, names));
}

}  // namespace muster
