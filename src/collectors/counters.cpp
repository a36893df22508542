#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "collectors/collector.h"
#include "platform/inspection.h"

namespace muster::collectors {
namespace {

constexpr std::size_t most_samples = 200'000;

struct Sample {
  Seconds at = unix_now();
  platform::MachineCounters counters = platform::read_counters();
};

std::string row_between(const Sample& before, const Sample& after) {
  using Counters = platform::MachineCounters;
  const auto rise = [&](double Counters::* counter) {
    return std::max(after.counters.*counter - before.counters.*counter, 0.0);
  };
  const auto rate = [&](double Counters::* counter) { return rise(counter) / std::max(after.at - before.at, 1e-6); };
  return fmt::format("{},{:.1f},{:.0f},{:.0f},{:.0f},{:.0f},{:.0f}\n", format_timestamp(after.at),
                     100 * rise(&Counters::cpu_busy) / std::max(rise(&Counters::cpu_total), 1.0),
                     after.counters.memory_used_bytes, rate(&Counters::disk_read_bytes),
                     rate(&Counters::disk_written_bytes), rate(&Counters::network_received_bytes),
                     rate(&Counters::network_sent_bytes));
}

/// Samples for the whole run on one thread, so that a test which passes costs nothing.
class Counters final : public Collector {
 public:
  explicit Counters(Seconds interval_s) : samples_(1), sampler_([this, interval_s] { sample_every(interval_s); }) {}
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters() override { stop_.raise(); }

  std::unique_ptr<Recording> begin(const HostContext& /*host_context*/, const fs::path& folder) override {
    return written_at_end(
        [this, folder](const Ending& ending) { write_file(folder / "counters.csv", table_since(ending.started_at)); });
  }

 private:
  void sample_every(Seconds interval_s) {
    while (!platform::wait_for_any({stop_.handle()}, steady_now() + interval_s)) {
      const Sample sample;
      const std::scoped_lock lock(mutex_);
      samples_.push_back(sample);
      if (samples_.size() < most_samples) continue;
      // Counters count up, so dropping every other sample only coarsens a very long run.
      for (std::size_t index = 0; index < most_samples / 2; ++index) samples_[index] = samples_[2 * index];
      samples_.resize(most_samples / 2, sample);
    }
  }

  std::string table_since(Seconds start) {
    std::string table =
        "time,cpu_percent,memory_used_bytes,disk_read_bytes_per_s,disk_written_bytes_per_s,"
        "network_received_bytes_per_s,network_sent_bytes_per_s\n";
    const std::scoped_lock lock(mutex_);
    auto next = std::ranges::upper_bound(samples_.begin() + 1, samples_.end(), start, {}, &Sample::at);
    for (; next != samples_.end(); ++next) table += row_between(*std::prev(next), *next);
    return table + row_between(samples_.back(), Sample());
  }

  std::mutex mutex_;
  std::vector<Sample> samples_;
  platform::Flag stop_;
  std::jthread sampler_;
};

}  // namespace

std::unique_ptr<Collector> counters(const CollectorSettings& settings, const RunInfo& /*run_info*/) {
  return std::make_unique<Counters>(parse_duration(option_of(settings, "interval", "1s")));
}

}  // namespace muster::collectors
