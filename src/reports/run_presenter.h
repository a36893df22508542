#pragma once

#include <optional>
#include <ostream>

#include <string>
#include <utility>
#include <vector>
#include "base/file.h"
#include "reports/run_view.h"
#include "reports/screen.h"

namespace muster {

/// A figure of a live run, for Prometheus.
struct Gauge {
  std::string name;
  std::string help;
  std::vector<std::pair<std::string, std::string>> labels;
  double value = 0;
};

/// Follows and shows a run that has no tests to list, in place of the usual terminal output and reports.
class RunPresenter {
 public:
  virtual ~RunPresenter() = default;

  virtual void apply(const RunEvent& event) = 0;

  virtual void show_progress(const RunView& run, const std::optional<Progress>& progress, Screen& screen) = 0;
  virtual void show_summary(const RunView& run, Screen& screen) const = 0;

  virtual std::vector<Gauge> gauges() const = 0;

  virtual void write_json(const RunView& run, std::ostream& out) const = 0;
  /// Throws InputError unless the file's extension names one of its formats.
  virtual void write_report(const RunView& run, const fs::path& file) const = 0;
};

}  // namespace muster
