#include "load/reports/presenter.h"

#include "load/reports/reports.h"

namespace muster::load {

void Presenter::apply(const RunEvent& event) {
  if (const auto* started = std::get_if<Started>(&event)) view.start(*started);
  if (const auto* sample = std::get_if<Sample>(&event)) view.add(*sample);
  if (const auto* judged = std::get_if<Judged>(&event)) view.judged = *judged;
}

std::vector<Gauge> Presenter::gauges() const {
  const Point* latest = view.latest();
  if (latest == nullptr) return {};
  std::vector<Gauge> all{
      {"load_users", "Active users of a live load run.", {}, static_cast<double>(latest->users())},
      {"load_requests_per_second", "Its latest rate of requests.", {}, latest->per_second(latest->requests)},
      {"load_errors_per_second", "Its latest rate of errors.", {}, latest->per_second(latest->errors)}};
  for (const auto& [key, series] : view.totals.tallies().series) {
    if (key.kind != SeriesKind::request) continue;
    Gauge gauge{"load_requests",
                "Requests since the warm-up.",
                {{"scenario", key.scenario}, {"name", key.name}},
                static_cast<double>(series.count)};
    all.push_back(gauge);
    all.push_back({"load_errors", "Errors since the warm-up.", gauge.labels, static_cast<double>(series.errors)});
    const auto found = latest->by_request.find(key);
    const Histogram latency = found != latest->by_request.end() ? unpacked(found->second.latency) : Histogram();
    gauge.labels.emplace_back("percentile", "");
    for (const int percent : {50, 95, 99}) {
      gauge.labels.back().second = std::to_string(percent);
      if (const std::optional<Seconds> time_s = latency.percentile(percent))
        all.push_back({"load_latency_seconds", "The latest latency of a request.", gauge.labels, *time_s});
    }
  }
  return all;
}

void Presenter::write_json(const RunView& run, std::ostream& out) const { load::write_json(run, view, out); }

void Presenter::write_report(const RunView& run, const fs::path& file) const { load::write_report(run, view, file); }

const View* load_view_of(const RunView& run) {
  const auto* presenter = dynamic_cast<const Presenter*>(run.presenter.get());
  return presenter != nullptr ? &presenter->view : nullptr;
}

}  // namespace muster::load
