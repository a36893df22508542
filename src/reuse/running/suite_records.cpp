#include "reuse/running/suite_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/version.h"
#include "reuse/running/conditions.h"
#include "reuse/running/habits.h"
#include "reuse/running/hand_overs.h"
#include "runners/pytest/interpreter.h"
#include "runners/pytest/shim.h"

namespace muster::reuse {
namespace {

std::optional<platform::Command> python_of(const Suite& suite, const Slot& slot) {
  if (language_of(suite) != Language::python) return std::nullopt;
  return pytest::python_command(slot.launcher, suite, slot.environment);
}

Suite with_interpreter(Suite suite, const std::optional<platform::Command>& python) {
  if (python) suite.options["python"] = python->arguments.front();
  return suite;
}

Folders with_results(Folders folders, const Suite& suite, const Launcher& launcher) {
  for (const std::string& folder : result_folders(suite)) folders.own.emplace_back(launcher.paths_inside(folder));
  return folders;
}

}  // namespace

SuiteRecords::SuiteRecords(const SuiteContext& context, Terms& terms, const Slot& slot)
    : context_(context),
      terms_(terms),
      places_(with_results(terms.folders, context.suite, slot.launcher), slot.launcher, slot.environment),
      hashing_key_(terms.store->hashing_key()),
      python_(python_of(context.suite, slot)),
      conditions_(conditions_of(with_interpreter(context.suite, python_), slot.environment, places_, hashing_key_)),
      hashes_(context.cache / ("content-hashes-" + sha256(places_.project() + context.suite.name).substr(0, 16))),
      outlines_(slot.launcher, python_, context.cache),
      judge_(*terms.store, present(), conditions_),
      scopes_(slot.launcher, places_, python_.has_value()) {
  // It is an input, which a new agent would otherwise lack until it had started pytest.
  if (python_) pytest::install_shim(context.cache);
  StringMap conditions{{"the number of slots", std::to_string(slot.count)}};
  if (context.suite.needs_selection) {
    conditions["the selection"] = fmt::format("{} {} {}\n{}", context.scope.suites, context.scope.keeps_sources_whole,
                                              context.scope.filter, join(context.scope.names, "\n"));
  }
  listing_ = subject_for("listing", conditions);
  terms_.traffic.join(this);
}

Subject SuiteRecords::subject_for(const std::string& kind, const StringMap& conditions) const {
  Subject subject{
      keyed_hash(hashing_key_, fmt::format("{}\n{}\n{}\n{}\n{}\n{}", record_format, version(), context_.suite.runner,
                                           context_.suite.name, describe(terms_.configuration), kind))};
  subject.key = sha256(subject.key);
  for (const auto& [name, value] : conditions)
    subject.conditions.digests[name] = keyed_hash(hashing_key_, places_.without_project(value));
  return subject;
}

Subject SuiteRecords::subject_of(const Unit& unit) const {
  // Sorted, since some frameworks shuffle.
  std::multimap<std::string_view, const TestCase*> tests;
  for (const TestCase& test : unit.tests) tests.emplace(test.name, &test);
  std::string names = "unit";
  std::string definitions;
  std::string limits;
  for (const auto& [name, test] : tests) {
    names.append("\n").append(name);
    definitions.append(definition_of(context_.suite, *test)).push_back('\n');
    const Seconds own_limit_s = test->constraints ? test->constraints->timeout_s : 0;
    limits += fmt::format("{} ", own_limit_s > 0 ? own_limit_s : context_.suite.timeout_s);
  }
  return subject_for(names, {{"its command or a property", definitions}, {"its time limit", limits}});
}

std::optional<Discovery> SuiteRecords::recall_listing(Job& job) {
  if (!has_reusable_listing(context_.suite)) return std::nullopt;
  Judgement judgement = std::move(judge_.judge({listing_}, job).front());
  std::optional<Product>& found = judgement.product;
  if (!found) return std::nullopt;
  recalled_listing_id_ = judgement.record_id;
  return Discovery{std::move(found->tests), true, found->start_up_s, found->filtered, std::move(found->empty_paths)};
}

/// A memo has this checkout's paths.
fs::path SuiteRecords::memo_file() const {
  const std::string owner = places_.project() + context_.paths.locate({}).string() + listing_.key;
  return context_.cache / ("listing-memo-" + sha256(owner).substr(0, 16));
}

std::string SuiteRecords::recall_memo() const {
  const std::optional<Memo> kept = unpack<Memo>(recalled_listing_id_.empty() ? "" : read_if_there(memo_file()));
  return kept && kept->record_id == recalled_listing_id_ ? kept->bytes : "";
}

void SuiteRecords::keep_listing(const Discovery& discovery, std::string memo) {
  if (!has_reusable_listing(context_.suite)) return;
  fresh_memo_ = std::move(memo);
  fresh_listing_ = Product{{}, discovery.tests, discovery.start_up_s, discovery.filtered, discovery.empty_paths};
}

void SuiteRecords::judge(std::vector<TestCase>& tests, Job& job) {
  units_ = selected_units(terms_.plan, context_.suite, terms_.configuration, tests);
  units_by_test_.clear();
  std::vector<Subject> subjects;
  subjects.reserve(units_.size());
  for (Unit& unit : units_) subjects.push_back(unit.subject = subject_of(unit));
  std::vector<Judgement> judgements = judge_.judge(subjects, job);
  for (TestCase& test : tests) test.is_observed = true;
  for (std::size_t index = 0; index < units_.size(); ++index) {
    Unit& unit = units_[index];
    unit.judgement =
        unit.is_never_reused ? Judgement{.why_not = "a rule has reuse = false"} : std::move(judgements[index]);
    for (const TestCase& test : unit.tests) {
      // Nothing tells which of two tests that look alike a batch has.
      const auto [entry, is_new] = units_by_test_.emplace(identity_of(context_.suite, test), &unit);
      if (!is_new && entry->second != &unit) entry->second = nullptr;
    }
    for (const std::uint32_t position : unit.positions) {
      tests[position].is_reusable = unit.judgement.product && terms_.plan.reuse == Reuse::on;
      if (terms_.plan.purpose == Purpose::list) tests[position].why_it_runs = unit.judgement.why_not;
    }
  }
}

bool SuiteRecords::are_all_reusable() const {
  return std::ranges::all_of(units_, [](const Unit& unit) { return unit.judgement.product.has_value(); });
}

std::string SuiteRecords::reason_of_all() const {
  if (units_.size() < 2) return {};
  const std::string& reason = units_.front().judgement.why_not;
  const auto has_it = [&](const Unit& unit) { return unit.judgement.why_not == reason; };
  // One that starts with "it" is about a single test.
  return !reason.starts_with("it") && std::ranges::all_of(units_, has_it) ? reason : "";
}

Unit* SuiteRecords::unit_of(const TestCase& test) {
  const auto found = units_by_test_.find(identity_of(context_.suite, test));
  return found == units_by_test_.end() ? nullptr : found->second;
}

void SuiteRecords::share(Scope& scope) {
  if (std::ranges::count(shared_, &scope) == 0) shared_.push_back(&scope);
}

Evidence SuiteRecords::evidence_of(Unit& unit, Present& now, Job& job) {
  const Findings& own = unit.scope->observation().findings();
  Evidence evidence{.own = &own, .has_all_calls = own.has_all_calls};
  for (Scope* scope : shared_) {
    if (scope != unit.scope) evidence.shared.push_back(&scope->observation().findings());
  }
  if (const Findings& listing = scopes_.listing().observation().findings(); listing.serves_units)
    evidence.shared.push_back(&listing);
  if (language_of(context_.suite) != Language::dotnet) return evidence;

  // Another program may have read an assembly in a way that looks like loading it.
  evidence.methods = &unit.methods;
  evidence.has_all_calls =
      unit.has_all_methods && own.programs == unit.scope->processes_started() && evidence.shared.empty();
  for (const auto& [path, sighting] : own.paths) {
    if (!sighting.is_read || !path.ends_with(".dll") || !places_.is_in_project(path)) continue;
    const Outline* outline = now.outline_of(InputKind::assembly, path, job);
    if (outline != nullptr && outline->reads_method_bodies && unit.methods.has_any_of(fs::path(path).stem().string()))
      evidence.has_all_calls = false;
  }
  return evidence;
}

const Unit* SuiteRecords::reused_unit_outdated_by(const std::string& path, Present& now) {
  const auto found = std::ranges::find_if(
      units_, [&](const Unit& unit) { return unit.is_reused && judge_.is_outdated_by(unit.judgement, path, now); });
  return found == units_.end() ? nullptr : &*found;
}

/// One with a reused unit, or with a unit of another suite. Empty for none.
std::string SuiteRecords::hand_over_beyond(const Unit& unit) {
  if (unit.scope == nullptr) return {};
  const Findings& findings = unit.scope->observation().findings();
  for (const auto& [path, sighting] : findings.paths) {
    if (!is_written(sighting) || !places_.is_in_project(path)) continue;
    for (SuiteRecords* suite : terms_.traffic.members()) {
      if (Present now = suite->present(); suite->reused_unit_outdated_by(path, now) != nullptr)
        return fmt::format("writes {}, which another test reads", shown(places_.name_of(path)));
    }
  }
  return terms_.traffic.hand_over(this, findings, places_);
}

void SuiteRecords::check_reused(Job& job) {
  Present now = present();
  for (const std::string& path : terms_.traffic.written()) {
    if (const Unit* unit = reused_unit_outdated_by(path, now)) {
      return job.fail(fmt::format("a test changed {}, on which the reused result of {} rests",
                                  shown(places_.name_of(path)), unit->tests.front().name),
                      "hint: run again, and have tests write only to files of their own");
    }
  }
}

void SuiteRecords::save_listing(Recorder& recorder, const Product& listing, Job& job) {
  const Findings& own = scopes_.listing().observation().findings();
  const Evidence evidence{&own, {&scopes_.first().observation().findings()}, own.has_all_calls};
  const std::string id = recorder.add(listing_, evidence, listing, job);
  if (id.empty() || fresh_memo_.empty() || terms_.holds_a_secret(fresh_memo_)) return;
  platform::create_private_folder(context_.cache);
  replace_file(memo_file(), pack(Memo{id, std::move(fresh_memo_)}));
}

void SuiteRecords::save(Job& job) {
  const auto is_whole = [](const Unit& unit) {
    return !unit.is_spoiled && !unit.is_never_reused && unit.results.size() == unit.tests.size();
  };
  Recorder recorder(present(), language_of(context_.suite), conditions_, terms_.run);
  const Findings& first = scopes_.first().observation().findings();
  std::vector<const Findings*> all;
  for (const Unit& unit : units_) {
    if (is_whole(unit)) all.push_back(&unit.scope->observation().findings());
  }
  if (fresh_listing_) all.push_back(&scopes_.listing().observation().findings());
  if (!all.empty()) all.push_back(&first);
  recorder.prepare(all, job);

  Present now = present();
  std::map<const Unit*, std::string> hand_overs = hand_overs_among(units_, places_);
  for (Unit& unit : units_) {
    if (std::string beyond = hand_over_beyond(unit); !beyond.empty()) hand_overs.try_emplace(&unit, std::move(beyond));
    if (unit.contradicts_record) recorder.add_obstacle(unit.subject, "failed in an audit", unit.judgement.record_id);
    if (const auto hand_over = hand_overs.find(&unit); hand_over != hand_overs.end()) {
      recorder.add_obstacle(unit.subject, hand_over->second);
    } else if (is_whole(unit)) {
      recorder.add(unit.subject, evidence_of(unit, now, job), {.results = std::move(unit.results)}, job);
    } else if (const std::string hindrance = unit.scope ? unit.scope->observation().hindrance() : "";
               !hindrance.empty()) {
      recorder.add_obstacle(unit.subject, hindrance);
    }
  }
  if (fresh_listing_) save_listing(recorder, *fresh_listing_, job);

  // A record that lacks a part is never reused.
  std::vector<StoredRecord> records = recorder.take();
  std::erase_if(records, [&](const StoredRecord& record) { return terms_.holds_a_secret(record.body); });
  const bool has_news =
      fresh_listing_ || std::ranges::any_of(units_, [](const Unit& unit) { return unit.scope != nullptr; });
  if (has_news) terms_.store->add(std::move(records));
}

}  // namespace muster::reuse
