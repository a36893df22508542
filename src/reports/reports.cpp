#include "reports/reports.h"

#include "reports/run_presenter.h"

namespace muster {
namespace {

using Writer = void (*)(const RunView&, std::ostream&);

Writer writer_for(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  if (extension == ".json") return write_json;
  if (extension == ".xml") return write_junit;
  if (extension == ".trx") return write_trx;
  if (extension == ".html") return write_html;
  throw InputError("there is no report format for " + file.string(),
                   "end its name with .json, .xml (JUnit), .trx or .html");
}

}  // namespace

void check_report_name(const fs::path& file) { writer_for(file); }

bool is_json_report(const fs::path& file) { return writer_for(file) == write_json; }

void clear_report(const fs::path& file) {
  try {
    create_file(file);
  } catch (const Error& error) {
    throw InputError(error.what());
  }
  if (fs::is_regular_file(fs::symlink_status(file))) fs::remove(file);
}

void write_report(const RunView& view, const fs::path& file) {
  if (view.presenter) return view.presenter->write_report(view, file);
  const Writer write = writer_for(file);
  std::ofstream out = create_file(file);
  write(view, out);
  close_file(out, file);
}

Outcome outcome_for_ci(const TestView& test) {
  return is_failure(test.outcome()) && test.listed.quarantined ? Outcome::skipped : test.outcome();
}

std::vector<Problem> errors_for_ci(const RunView& view) {
  std::vector<Problem> errors = view.errors();
  if (view.exit_code() == ExitCode::cancelled) errors.push_back({Severity::incomplete, "", "the run was cancelled"});
  return errors;
}

}  // namespace muster
