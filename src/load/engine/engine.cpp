#include "load/engine/engine.h"

#include <fmt/core.h>
#include <libxml/parser.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "load/engine/user_group.h"
#include "platform/system.h"

namespace muster::load {
namespace {

constexpr Seconds sample_s = 1;

std::string explain(platform::Shortage shortage) {
  switch (shortage) {
    case platform::Shortage::ports:
      return "it ran out of source ports; give it more addresses (--attr ip_range=FIRST-LAST) or a wider port range, "
             "keep connections open, or add an agent";
    case platform::Shortage::files:
      return "it ran out of open files; raise its limit (ulimit -n), or add an agent";
    default:
      return "it ran out of memory for sockets; use fewer users on it, or add an agent";
  }
}

}  // namespace

/// One thread, with its event loop and its users.
class Engine::LoopThread {
 public:
  LoopThread(Engine& engine, const Proxy& proxy, std::size_t index)
      : engine_(engine),
        client_{.loop = loop_,
                .tallies = tallies_,
                .origins = Origins(engine.job_.plan.hosts, proxy, index),
                .version = engine.job_.plan.http,
                .tls = [&engine]() -> const TlsContext& { return engine.tls(); },
                .ran_short = [&engine](platform::Shortage shortage) { engine.fail(explain(shortage)); }},
        context_{client_,
                 tallies_,
                 engine.resources_,
                 engine.framework_tests_,
                 engine.tracer_,
                 tokens_,
                 [&engine](const std::string& cause) { engine.fall_short(cause); },
                 [&engine](const std::string& text) { engine.note(text); },
                 [this] {
                   if (std::ranges::all_of(groups_, &UserGroup::is_finished)) loop_.stop();
                 }} {}

  void add_group(std::size_t scenario, const std::vector<UserPlacement>& members, std::uint32_t pool_size) {
    groups_.emplace_back(context_, engine_.job_.plan.scenarios[scenario], members, pool_size);
    scenarios_.push_back(scenario);
  }

  bool has_users() const { return !groups_.empty(); }

  void start(Seconds origin) {
    loop_.post([this] {
      sampler_.set(next_boundary());
      for (UserGroup& group : groups_) group.start();
    });
    thread_ = std::jthread([this, origin] { run(origin); });
  }

  void steer(const Steering& steering) {
    loop_.post([this, steering] {
      auto scenario = scenarios_.begin();
      for (UserGroup& group : groups_) {
        if (*scenario < steering.users.size()) group.aim_for(steering.users[*scenario]);
        if (steering.wind_down) group.stop_early();
        group.begin_trial(steering.trial, steering.trial_rate);
        ++scenario;
      }
    });
  }

  void stop() {
    loop_.post([this] { loop_.stop(); });
  }

  // Under the engine's mutex:
  std::deque<Sample> samples;
  bool finished = false;

 private:
  void run(Seconds origin) {
    try {
      loop_.run(origin);
    } catch (const std::exception& error) {
      engine_.fail(error.what());
    }
    take_sample(loop_.now(), true);
  }

  /// Samples last a second, and one ends where the warm-up does.
  Seconds next_boundary() const {
    const Seconds warm_up_s = engine_.job_.plan.warm_up_s;
    return sampled_until_ < warm_up_s ? std::min(sampled_until_ + sample_s, warm_up_s) : sampled_until_ + sample_s;
  }

  void take_sample(Seconds until, bool last) {
    const EventLoop::Strain strain = loop_.take_strain();
    Sample sample{.index = index_++,
                  .from_s = sampled_until_,
                  .to_s = until,
                  .warming = sampled_until_ < engine_.job_.plan.warm_up_s,
                  .busy_s = strain.busy_s,
                  .stalled_s = strain.stalled_s};
    sampled_until_ = until;
    for (UserGroup& group : groups_) group.add_to(sample);
    tallies_.drain_into(sample);
    sampler_.set(next_boundary());
    const std::scoped_lock lock(engine_.mutex_);
    samples.push_back(std::move(sample));
    finished = last;
    if (last && --engine_.running_ == 0) engine_.finished_.raise();
  }

  Engine& engine_;
  EventLoop loop_;
  Tallies tallies_;
  std::map<std::string, AccessToken> tokens_;
  Client client_;
  LoopContext context_;
  std::list<UserGroup> groups_;
  std::vector<std::size_t> scenarios_;
  Alarm sampler_{loop_, [this] { take_sample(next_boundary(), false); }};
  Seconds sampled_until_ = 0;
  std::uint32_t index_ = 0;
  std::jthread thread_;
};

Engine::Engine(const WorkerJob& job, Tracer tracer)
    : job_(job),
      tracer_(std::move(tracer)),
      resources_(job, platform::environment()),
      addresses_(job.assignment),
      framework_tests_(resources_) {
  xmlInitParser();
  platform::raise_open_file_limit();
  const std::uint32_t loops = std::max(std::min(job.assignment.cores, job.self().users), 1U);
  const Proxy proxy = Proxy::parse(resources_.with_environment(job.plan.proxy, Escape::url));
  while (loops_.size() < loops) loops_.emplace_back(*this, proxy, loops_.size());
  for (std::size_t scenario = 0; scenario < job.plan.scenarios.size(); ++scenario) place_users(scenario);
}

Engine::~Engine() { stop(); }

void Engine::place_users(std::size_t index) {
  const Scenario& scenario = job_.plan.scenarios[index];
  const bool switches = addresses_.has_range() && scenario.ip_switching.value_or(true);
  const bool pooled = scenario.connections == Connections::pooled;
  if (scenario.ip_switching.value_or(false) && !switches) {
    fall_short("ip_switching is set, but an agent has no ip_range attribute");
  }
  if (switches && pooled) note("users share no pool of connections, because each keeps its own source address");

  const std::vector<std::uint32_t> owners = owners_of_users(scenario, job_.assignment.participants);
  WeightedRoundRobin tests = WeightedRoundRobin::by_share(scenario.tests);
  // Each group needs at least one connection of a pool.
  const std::size_t groups =
      pooled && !switches ? std::min<std::size_t>(scenario.pool_size, loops_.size()) : loops_.size();
  std::vector<std::vector<UserPlacement>> members(groups);
  for (std::uint32_t user = 0; user < owners.size(); ++user) {
    const std::uint32_t test = tests.next().value_or(0);
    if (owners[user] != job_.assignment.position) continue;
    members[placed_++ % groups].push_back({user, test, switches ? addresses_.next() : addresses_.usual()});
  }
  auto loop = loops_.begin();
  for (std::size_t group = 0; group < groups; ++group, ++loop) {
    const std::size_t pool_size = pooled && !switches ? (scenario.pool_size + groups - 1 - group) / groups : 0;
    if (!members[group].empty()) loop->add_group(index, members[group], pool_size);
  }
}

const TlsContext& Engine::tls() {
  std::call_once(tls_made_, [&] {
    const LoadPlan& plan = job_.plan;
    tls_.emplace(TlsFiles{resources_.path_of(plan.ca_file), resources_.path_of(plan.client_cert),
                          resources_.path_of(plan.client_key)},
                 plan.insecure, plan.http);
  });
  return *tls_;
}

void Engine::start() {
  // A loop with no users would never end. One stays if there are no others, for a machine that is only watched.
  if (placed_ > 0) loops_.remove_if([](const LoopThread& loop) { return !loop.has_users(); });
  running_ = loops_.size();
  const Seconds origin = steady_now();
  for (LoopThread& loop : loops_) loop.start(origin);
}

void Engine::steer(const Steering& steering) {
  for (LoopThread& loop : loops_) loop.steer(steering);
}

void Engine::stop() {
  {
    const std::scoped_lock lock(mutex_);
    cut_short_ |= running_ > 0 && placed_ > 0;
  }
  for (LoopThread& loop : loops_) loop.stop();
}

void Engine::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (noted_.insert(text).second) news_.push_back({.note = text});
}

void Engine::fall_short(const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (noted_.insert(cause).second) news_.push_back({.shortfall = cause});
}

void Engine::fail(const std::string& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(failed_, true)) return;
    news_.push_back({.failure = cause});
  }
  stop();
}

/// The next second, once every loop has been through it.
std::optional<Sample> Engine::take_sample() {
  const auto is_behind = [](const LoopThread& loop) { return loop.samples.empty() && !loop.finished; };
  if (std::ranges::any_of(loops_, is_behind)) return std::nullopt;
  std::optional<Sample> whole;
  Tallies sum;
  for (LoopThread& loop : loops_) {
    if (loop.samples.empty()) continue;
    const Sample& part = loop.samples.front();
    if (!whole)
      whole = Sample{.agent = job_.self().name,
                     .index = part.index,
                     .from_s = part.from_s,
                     .warming = part.warming,
                     .trials_done = part.trials_done};
    whole->to_s = std::max(whole->to_s, part.to_s);
    whole->users += part.users;
    whole->trials_done = std::min(whole->trials_done, part.trials_done);
    for (const auto& [scenario, time] : part.ended_at_s)
      whole->ended_at_s[scenario] = std::max(whole->ended_at_s[scenario], time);
    whole->busy_s = std::max(whole->busy_s, part.busy_s);
    whole->stalled_s = std::max(whole->stalled_s, part.stalled_s);
    sum.add(part);
    loop.samples.pop_front();
  }
  if (!whole) return std::nullopt;
  sum.drain_into(*whole);
  whole->last = running_ == 0 && !cut_short_ &&
                std::ranges::all_of(loops_, [](const LoopThread& loop) { return loop.samples.empty(); });
  return whole;
}

std::vector<News> Engine::wait(Seconds at_most) {
  platform::wait_for_any({finished_.handle()}, steady_now() + at_most);
  addresses_.renew();
  std::unique_lock lock(mutex_);
  std::vector<News> news = std::exchange(news_, {});
  while (std::optional<Sample> sample = take_sample()) news.push_back({.sample = std::move(sample)});
  if (running_ > 0) return news;
  lock.unlock();
  loops_.clear();
  for (const std::string& failure : framework_tests_.close())
    news.push_back({.failure = "closing a test host failed: " + failure});
  news.push_back({.ended = true});
  return news;
}

}  // namespace muster::load
