#include "load/reports/presenter.h"

#include "load/reports/reports.h"

namespace muster::load {

void Presenter::apply(const RunEvent& event) {
  if (const auto* started = std::get_if<Started>(&event)) view.start(*started);
  if (const auto* sample = std::get_if<Sample>(&event)) view.add(*sample);
  if (const auto* judged = std::get_if<Judged>(&event)) view.judged = *judged;
}

void Presenter::write_json(const RunView& run, std::ostream& out) const { load::write_json(run, view, out); }

void Presenter::write_report(const RunView& run, const fs::path& file) const { load::write_report(run, view, file); }

const View* load_view_of(const RunView& run) {
  const auto* presenter = dynamic_cast<const Presenter*>(run.presenter.get());
  return presenter != nullptr ? &presenter->view : nullptr;
}

}  // namespace muster::load
