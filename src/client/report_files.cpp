#include "client/report_files.h"

#include <algorithm>

#include "reports/reports.h"

namespace muster::client {
namespace {

bool is_among(const std::string& file, const Strings& others) {
  std::error_code missing;
  return std::ranges::any_of(others, [&](const std::string& other) { return fs::equivalent(file, other, missing); });
}

}  // namespace

void check_reports(const Strings& reports, const Strings& inputs) {
  for (const std::string& report : reports) check_report_name(report);
  check_not_inputs(reports, inputs);
}

void check_not_inputs(const Strings& reports, const Strings& inputs) {
  for (const std::string& report : reports) {
    if (is_among(report, inputs)) {
      throw InputError("the report " + report + " would replace an input of this run", "give the report another name");
    }
  }
}

void clear_reports(const Strings& reports, const Strings& unread) {
  for (const std::string& report : reports) {
    if (!is_among(report, unread)) clear_report(report);
  }
}

}  // namespace muster::client
