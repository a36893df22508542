// What pytest, Catch2, doctest and CTest say. The first byte chooses which.
// Sources: runners/pytest/channel runners/pytest/collection runners/pytest/reports runners/xml_stream/case_report
// Sources: runners/ctest/json_files runners/ctest/entry formats/xml files/path_map platform/* platform/posix/*

#include "fuzz.h"
#include "runners/ctest/project/json_files.h"
#include "runners/pytest/collection.h"
#include "runners/pytest/reports.h"
#include "runners/xml_stream/case_report.h"

namespace muster {
namespace {

void read_as_pytest(std::string_view input) {
  pytest::Collection collection{PathMap()};
  pytest::Reports reports;
  bool said_passed = false;
  while (!input.empty()) {
    const pytest::Message message(take_part(input, '\n'));
    if (collection.add(message)) continue;
    reports.add(message);
    said_passed |= message.text(1) == "passed";
    require(reports.result(message).outcome != Outcome::passed || said_passed);
  }
  for (const TestCase& test : collection.tests()) require(test.selector.empty() || collection.position_of(test.name));
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::string_view text = input.substr(1);
  if (input[0] == 'p') {
    read_as_pytest(text);
  } else if (input[0] == 'x') {
    require(xml_stream::read_case(text).result.outcome != Outcome::passed || contains(text, "OverallResult"));
  } else {
    ctest::read_listing(text);
  }
}

}  // namespace muster
