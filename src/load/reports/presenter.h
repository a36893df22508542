#pragma once

#include "load/reports/view.h"
#include "reports/run_presenter.h"

namespace muster::load {

class Presenter final : public RunPresenter {
 public:
  void apply(const RunEvent& event) override;
  void show_progress(const RunView& run, const std::optional<Progress>& progress, Screen& screen) override;
  void show_summary(const RunView& run, Screen& screen) const override;
  std::vector<Gauge> gauges() const override;
  void write_json(const RunView& run, std::ostream& out) const override;
  void write_report(const RunView& run, const fs::path& file) const override;

  View view;

 private:
  Seconds printed_until_s_ = 0;  ///< Where a terminal that cannot redraw has got to.
};

/// Null unless it is a load run.
const View* load_view_of(const RunView& run);

}  // namespace muster::load
