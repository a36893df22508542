#include "load/engine.h"

#include <fmt/core.h>
#include <libxml/parser.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "load/crew.h"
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
class Engine::Lane {
 public:
  explicit Lane(Engine& engine)
      : engine_(engine),
        client_{.loop = loop_,
                .traffic = tallies_.traffic,
                .origins = Origins(engine.job_.plan.hosts),
                .version = engine.job_.plan.http,
                .tls = [&engine]() -> const TlsContext& { return engine.tls(); },
                .ran_short = [&engine](platform::Shortage shortage) { engine.fail(explain(shortage)); }},
        quarters_{client_,
                  tallies_,
                  engine.supplies_,
                  engine.unit_tests_,
                  engine.tracer_,
                  [&engine](const std::string& text) { engine.note(text); },
                  [this] {
                    if (std::ranges::all_of(crews_, &Crew::is_finished)) loop_.stop();
                  }} {}

  void add_crew(std::size_t scenario, const std::vector<Member>& members, std::uint32_t pool_size) {
    crews_.emplace_back(quarters_, engine_.job_.plan.scenarios[scenario], members, pool_size);
    scenarios_.push_back(scenario);
  }

  bool has_users() const { return !crews_.empty(); }

  void start(Seconds origin) {
    thread_ = std::jthread([this, origin] { run(origin); });
  }

  void aim_for(const std::vector<std::uint32_t>& users) {
    loop_.post([this, users] {
      auto scenario = scenarios_.begin();
      for (Crew& crew : crews_) crew.aim_for(users.at(*scenario++));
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
      loop_.post([this] {
        sampler_.set(next_boundary());
        for (Crew& crew : crews_) crew.start();
      });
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
    for (Crew& crew : crews_) sample.users += crew.take_user_count();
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
  Client client_;
  Quarters quarters_;
  std::list<Crew> crews_;
  std::vector<std::size_t> scenarios_;
  Alarm sampler_{loop_, [this] { take_sample(next_boundary(), false); }};
  Seconds sampled_until_ = 0;
  std::uint32_t index_ = 0;
  std::jthread thread_;
};

Engine::Engine(const WorkerJob& job, Tracer tracer)
    : job_(job),
      tracer_(std::move(tracer)),
      supplies_(job, platform::environment()),
      sources_(job.assignment),
      unit_tests_(supplies_) {
  xmlInitParser();
  platform::raise_open_file_limit();
  const std::uint32_t lanes = std::max(std::min(job.assignment.cores, job.self().users), 1U);
  while (lanes_.size() < lanes) lanes_.emplace_back(*this);
  for (std::size_t scenario = 0; scenario < job.plan.scenarios.size(); ++scenario) hire(scenario);
}

Engine::~Engine() { stop(); }

void Engine::hire(std::size_t index) {
  const Scenario& scenario = job_.plan.scenarios[index];
  const bool switches = sources_.has_range() && scenario.ip_switching.value_or(true);
  const bool pooled = scenario.connections == Connections::pooled;
  if (scenario.ip_switching.value_or(false) && !switches) {
    note("IP switching is off, because an agent has no ip_range attribute");
  }
  if (switches && pooled) note("users share no pool of connections, because each keeps its own source address");

  const std::vector<std::uint32_t> owners = owners_of_users(scenario, job_.assignment.participants);
  Dealer tests = Dealer::by_share(scenario.tests);
  // Each crew needs at least one connection of a pool.
  const std::size_t crews =
      pooled && !switches ? std::min<std::size_t>(scenario.pool_size, lanes_.size()) : lanes_.size();
  std::vector<std::vector<Member>> members(crews);
  for (std::uint32_t user = 0; user < owners.size(); ++user) {
    const std::uint32_t test = tests.next().value_or(0);
    if (owners[user] != job_.assignment.position) continue;
    members[hired_++ % crews].push_back({user, test, switches ? sources_.next() : sources_.usual()});
  }
  auto lane = lanes_.begin();
  for (std::size_t crew = 0; crew < crews; ++crew, ++lane) {
    const std::size_t pool_size = pooled && !switches ? (scenario.pool_size + crews - 1 - crew) / crews : 0;
    if (!members[crew].empty()) lane->add_crew(index, members[crew], pool_size);
  }
}

const TlsContext& Engine::tls() {
  std::call_once(tls_made_, [&] {
    const LoadPlan& plan = job_.plan;
    tls_.emplace(plan.ca_file.empty() ? "" : supplies_.paths().locate(plan.ca_file).string(), plan.insecure, plan.http);
  });
  return *tls_;
}

void Engine::start() {
  // A loop with no users would never end. One stays if there are no others, for a machine that is only watched.
  if (hired_ > 0) lanes_.remove_if([](const Lane& lane) { return !lane.has_users(); });
  running_ = lanes_.size();
  const Seconds origin = steady_now();
  for (Lane& lane : lanes_) lane.start(origin);
}

void Engine::steer(const Steering& steering) {
  if (steering.users.size() != job_.plan.scenarios.size()) return;
  for (Lane& lane : lanes_) lane.aim_for(steering.users);
}

void Engine::stop() {
  {
    const std::scoped_lock lock(mutex_);
    cut_short_ |= running_ > 0 && hired_ > 0;
  }
  for (Lane& lane : lanes_) lane.stop();
}

void Engine::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (noted_.insert(text).second) news_.push_back({.note = text});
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
  const auto is_behind = [](const Lane& lane) { return lane.samples.empty() && !lane.finished; };
  if (std::ranges::any_of(lanes_, is_behind)) return std::nullopt;
  std::optional<Sample> whole;
  Tallies sum;
  for (Lane& lane : lanes_) {
    if (lane.samples.empty()) continue;
    const Sample& part = lane.samples.front();
    if (!whole)
      whole = Sample{.agent = job_.self().name, .index = part.index, .from_s = part.from_s, .warming = part.warming};
    whole->to_s = std::max(whole->to_s, part.to_s);
    whole->users += part.users;
    whole->busy_s = std::max(whole->busy_s, part.busy_s);
    whole->stalled_s = std::max(whole->stalled_s, part.stalled_s);
    sum.add(part);
    lane.samples.pop_front();
  }
  if (!whole) return std::nullopt;
  sum.drain_into(*whole);
  whole->last = running_ == 0 && !cut_short_ &&
                std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.samples.empty(); });
  return whole;
}

std::vector<News> Engine::wait(Seconds at_most) {
  platform::wait_for_any({finished_.handle()}, steady_now() + at_most);
  sources_.renew();
  std::unique_lock lock(mutex_);
  std::vector<News> news = std::exchange(news_, {});
  while (std::optional<Sample> sample = take_sample()) news.push_back({.sample = std::move(sample)});
  if (running_ > 0) return news;
  lock.unlock();
  lanes_.clear();
  for (const std::string& failure : unit_tests_.close())
    news.push_back({.failure = "closing a test host failed: " + failure});
  news.push_back({.ended = true});
  return news;
}

}  // namespace muster::load
