#include "load/engine/worker.h"

#include <iostream>
#include <thread>

#include "load/engine/engine.h"
#include "load/engine/machine.h"
#include "protocol/codec.h"

namespace muster::load {
namespace {

// Short before the start, so that agents begin together.
constexpr std::chrono::milliseconds look_for_start_every{2};
constexpr Seconds look_for_orders_every_s = 0.05;

void tell(const News& news) {
  const std::string bytes = encode(news);
  std::cout << bytes.size() << '\n' << bytes << std::flush;
}

WorkerControl read_control(const fs::path& folder) {
  return fs::exists(folder / control_file) ? decode<WorkerControl>(read_file(folder / control_file)) : WorkerControl();
}

void generate(const fs::path& folder) {
  const auto job = decode<WorkerJob>(read_file(folder / job_file));
  Engine engine(job);
  tell({.ready = true});
  WorkerControl control;
  for (; !control.steering.go; control = read_control(folder)) {
    if (control.steering.stop) return;
    std::this_thread::sleep_for(look_for_start_every);
  }
  Machine machine;
  engine.start();
  engine.steer(control.steering);
  for (bool stopped = false;;) {
    for (News& news : engine.wait(look_for_orders_every_s)) {
      if (news.ended) return;
      if (news.sample) news.sample->counters = machine.read();
      tell(news);
    }
    const Steering before = control.steering;
    control = read_control(folder);
    if (control.steering != before) engine.steer(control.steering);
    if (stopped || (!control.steering.stop && steady_now() < control.lease_until)) continue;
    stopped = true;
    engine.stop();
    if (!control.steering.stop) tell({.failure = "its lease ended, with no word from the controller"});
  }
}

}  // namespace

void serve_as_worker(const fs::path& folder) {
  try {
    generate(folder);
  } catch (const Error& error) {
    tell({.failure = error.hint().empty() ? error.what() : std::string(error.what()) + "; " + error.hint()});
  }
}

}  // namespace muster::load
