// The store's contract. It runs on SQLite, or on the PostgreSQL of MUSTER_TEST_DATABASE
// (tests/e2e/lab/test_postgresql.py).

#include "store/store.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/crypto.h"
#include "model/stable_id.h"
#include "platform/files.h"
#include "platform/system.h"
#include "protocol/codec.h"
#include "store/postgresql/leader_row.h"
#include "store/sql/sqlite.h"
#include "store/tables/indexer.h"

namespace muster {
namespace {

using namespace std::string_literals;

/// In PostgreSQL, a schema of its own.
StoreLocation empty_location(const fs::path& folder) {
  const std::optional<std::string> url = platform::variable("MUSTER_TEST_DATABASE");
  if (!url) return {folder};
  const std::string schema = "test_" + random_hex(8);
  Postgresql(DatabaseUrl(*url)).run_script("CREATE SCHEMA " + schema);
  return {folder, DatabaseUrl(*url + (contains(*url, "?") ? "&" : "?") + "options=-csearch_path%3D" + schema)};
}

Plan plan_in(const std::string& project, const std::string& source = "suite") {
  Plan plan;
  plan.project = project;
  plan.title = "title of " + project;
  plan.suites.emplace_back().name = source;
  return plan;
}

std::vector<RunId> ids_of(const std::vector<RunRecord>& runs) {
  std::vector<RunId> ids;
  ids.reserve(runs.size());
  for (const RunRecord& run : runs) ids.push_back(run.id);
  return ids;
}

class StoreContract : public testing::Test {
 protected:
  RunId add_run(const std::string& project = "shop") { return store_.add_run({plan_in(project)}, "ann", "").value(); }

  void append(RunUpdate update, const std::string& receipt = {}) {
    std::vector<RunUpdate> updates{std::move(update)};
    store_.append(updates, receipt);
  }

  RunId add_ended_run() {
    const RunId run = add_run();
    append({run, {RunEnded{}}});
    return run;
  }

  /// Its tests are named `prefix` and a number, and all have passed in one process.
  RunId add_run_of(std::uint32_t tests, const std::string& prefix = "test") {
    RunUpdate update{add_run(), {}, {}, {}, {tests, tests, 0}};
    TestsListed listed{"suite"};
    for (TestId test = 0; test < tests; ++test) listed.tests.push_back({prefix + std::to_string(test)});
    update.events.emplace_back(std::move(listed));
    for (TestId test = 0; test < tests; ++test) {
      update.events.emplace_back(AttemptEnded{test, {Outcome::passed}});
      update.events.emplace_back(Verdict{test, Outcome::passed});
    }
    update.events.emplace_back(RunEnded{});
    append(update);
    return update.run;
  }

  std::int64_t count_of(const std::string& rows) {
    const std::unique_ptr<Database> database = connect_to(location_);
    Database::Rows row = database->query("SELECT count(*) FROM " + rows);
    return row.next() ? row.integer(0) : -1;
  }

  platform::TemporaryFolder folder_;
  StoreLocation location_ = empty_location(folder_.path() / "data");
  Store store_{location_};
};

TEST_F(StoreContract, SettingsAreReplacedAndOutliveTheConnection) {
  EXPECT_EQ(store_.setting("colour"), std::nullopt);
  store_.set_setting("colour", "red");
  store_.set_setting("colour", "");
  EXPECT_EQ(Store(location_).setting("colour"), "");
}

TEST_F(StoreContract, TokensAreFoundNamedAndRevoked) {
  const std::string named = store_.add_token({.role = TokenRole::user, .name = "ann", .project = "shop"});
  const std::string unnamed = store_.add_token({.role = TokenRole::viewer});
  const std::string credential = store_.add_token({.role = TokenRole::enrolled, .name = "a"});
  EXPECT_EQ(store_.find_token(named)->project, "shop");
  EXPECT_NEAR(store_.find_token(named)->created_at, unix_now(), 60);
  EXPECT_EQ(store_.find_token(unnamed)->name, "viewer-2");
  EXPECT_FALSE(store_.find_token("other"));
  EXPECT_EQ(store_.tokens().size(), 2U);
  EXPECT_TRUE(store_.revoke_token(1));
  EXPECT_FALSE(store_.revoke_token(3));
  EXPECT_TRUE(store_.find_token(named)->revoked);
  EXPECT_FALSE(store_.find_token(credential)->revoked);
  store_.remove_agent("a");
  EXPECT_TRUE(store_.find_token(credential)->revoked);
}

TEST_F(StoreContract, AgentsAreReplacedAndSortedByTheirBytes) {
  for (const char* name : {"b", "a", "Z", "gone"}) store_.save_agent({.name = name});
  store_.save_agent({.name = "a", .slots = 7});
  store_.remove_agent("gone");
  const std::vector<AgentRecord> agents = store_.agents();
  ASSERT_EQ(agents.size(), 3U);
  EXPECT_EQ(agents[0].name + agents[1].name + agents[2].name, "Zab");
  EXPECT_EQ(agents[1].slots, 7U);
}

TEST_F(StoreContract, AKeyMakesOneRun) {
  const SubmitRequest request{plan_in("shop"), true, "key"};
  const std::optional<RunId> run = store_.add_run(request, "ann", "");
  EXPECT_EQ(run, 1);
  EXPECT_FALSE(store_.add_run(request, "ann", ""));
  EXPECT_EQ(store_.run_with_key("key", "ann"), run);
  EXPECT_FALSE(store_.run_with_key("key", "bob"));
  EXPECT_EQ(encode(store_.plan(1)), encode(request.plan));
  EXPECT_THROW(store_.plan(99), InputError);
  store_.request_cancel(1);
  EXPECT_TRUE(store_.live_runs().at(0).cancel_requested && store_.live_runs().at(0).detached);
}

TEST_F(StoreContract, RunsAreListedNewestFirst) {
  add_ended_run();
  add_run("other");
  add_run();
  EXPECT_EQ(ids_of(store_.runs({.most = 9})), (std::vector<RunId>{3, 2, 1}));
  EXPECT_EQ(ids_of(store_.runs({.project = "shop", .most = 9})), (std::vector<RunId>{3, 1}));
  EXPECT_EQ(ids_of(store_.runs({.most = 1, .before = 3})), (std::vector<RunId>{2}));
  EXPECT_EQ(ids_of(store_.runs({.most = 9, .live_only = true})), (std::vector<RunId>{3, 2}));
}

TEST_F(StoreContract, EventsAreSummarisedAndCheckpointsGoAtTheEnd) {
  const RunId run = add_run();
  append({run,
          {TestsListed{"suite", {}, {{"a"}, {"b"}}}},
          {},
          {RunTaskAssigned{.agent = "x"}, RunTaskAssigned{.agent = "y"}}});
  EXPECT_EQ(std::get<RunTaskAssigned>(store_.checkpoints(run).at(1)).agent, "y");
  EXPECT_EQ(store_.run_ended_at(run), never);
  EXPECT_FALSE(store_.run(run)->exit_code);
  append({run, {Verdict{0, Outcome::passed}, Verdict{1, Outcome::failed}, RunEnded{1, 0.1}}, {}, {}, {2, 2, 1}});
  const RunRecord record = store_.run(run).value();
  EXPECT_EQ(std::tuple(record.exit_code, record.duration_s, record.tests, record.settled, record.failures),
            std::tuple(std::optional(1), 0.1, 2U, 2U, 1U));
  EXPECT_TRUE(store_.checkpoints(run).empty() && store_.live_runs().empty());
  EXPECT_NEAR(store_.run_ended_at(run).value(), unix_now(), 60);
}

TEST_F(StoreContract, BatchesComeInPages) {
  const RunId run = add_run();
  for (const char letter : {'a', 'b', 'c'}) append({run, {Problem{.message = std::string(100'000, letter)}}});
  EXPECT_EQ(store_.batches(run, 0, 1).size(), 1U);
  EXPECT_EQ(store_.batches(run, 0, 150'000).size(), 2U);
  EXPECT_EQ(store_.batches(run, 2, 150'000).size(), 1U);
  EXPECT_TRUE(store_.batches(run, 3, 1).empty());
  std::string letters;
  store_.for_each_event(run, [&](const RunEvent& event) { letters += std::get<Problem>(event).message.back(); });
  EXPECT_EQ(letters, "abc");
}

TEST_F(StoreContract, AReceiptKeepsACommitFromHappeningTwice) {
  const RunId run = add_run();
  for (const char* receipt : {"first", "first", "second"}) append({run, {Verdict{0, Outcome::passed}}}, receipt);
  EXPECT_EQ(store_.batches(run, 0, 1000).size(), 2U);
}

TEST_F(StoreContract, AFailedCommitLeavesNothing) {
  const RunId run = add_run();
  std::vector<RunUpdate> updates{{run, {Verdict{0, Outcome::passed}}, {}, {}, {1, 1, 0}},
                                 {99, {}, {}, {RunTaskAssigned{}}}};
  EXPECT_THROW(store_.append(updates, "receipt"), Error);
  EXPECT_EQ(store_.run(run)->settled, 0U);
  updates.pop_back();
  store_.append(updates, "receipt");
  EXPECT_EQ(store_.run(run)->settled, 1U);
}

TEST_F(StoreContract, HistoryIsMergedWithinAProject) {
  const std::string long_name = random_hex(5000);
  for (const char* project : {"shop", "shop", "other"})
    append({add_run(project), {}, {{long_name, long_name, {{.name = "test", .runs = 1}}}}});
  const std::vector<History> found = store_.history(plan_in("shop", long_name));
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].tests.at(0).runs, 2U);
  std::map<std::string, std::uint32_t> runs;
  store_.for_each_history(
      "", [&](const std::string& project, const History& history) { runs[project] += history.tests.at(0).runs; });
  EXPECT_EQ(runs, (std::map<std::string, std::uint32_t>{{"other", 1}, {"shop", 2}}));
  EXPECT_THROW(store_.for_each_history("", [](const auto&, const auto&) { throw Error("enough"); }), Error);
  EXPECT_TRUE(store_.run(1));
}

TEST_F(StoreContract, HistoryReadsTheSameBeforeAndAfterItIsCompacted) {
  for (const char* project : {default_project, "shop", "shop"})
    append({add_run(project), {}, {{"suite", "", {{.name = "test", .runs = 1}}}}});
  EXPECT_EQ(count_of("history"), 0);
  const History before = store_.history(plan_in("shop")).at(0);
  EXPECT_EQ(before.tests.at(0).runs, 3U);
  std::vector<std::jthread> rivals(3);
  for (std::jthread& rival : rivals) rival = std::jthread([&] { EXPECT_NO_THROW(Indexer(location_).catch_up()); });
  rivals.clear();
  EXPECT_EQ(std::pair(count_of("history"), count_of("history_updates")), (std::pair<std::int64_t, std::int64_t>(2, 0)));
  EXPECT_EQ(encode(store_.history(plan_in("shop")).at(0)), encode(before));
}

TEST_F(StoreContract, TheLastVerdictBecomesTheResult) {
  const RunId run = add_run();
  append({run,
          {TestsListed{"suite", {}, {{"a"}, {"b"}}}, Verdict{0, Outcome::passed}, Verdict{1, Outcome::passed},
           Reopened{{0, 1}}, Verdict{0, Outcome::failed, "its host failed"}},
          {},
          {},
          {2, 1, 1}});
  EXPECT_EQ(Indexer(location_).catch_up(), 0U);
  append({run, {RunEnded{1}}, {}, {}, {2, 1, 1}});
  EXPECT_EQ(Indexer(location_).catch_up(), 1U);
  EXPECT_EQ(count_of("results WHERE position = 0 AND outcome = 'failed' AND message = 'its host failed'"), 1);
  EXPECT_EQ(count_of("results WHERE position = 1 AND outcome = 'not_run'"), 1);
}

TEST_F(StoreContract, AQuickRunLeavesManyResultsForLater) {
  const RunId large = add_run_of(2500);
  const RunId small = add_run_of(2);
  Indexer indexer(location_);
  indexer.catch_up_briefly(0.02);
  result_tables::PastAttempts found =
      result_tables::attempts_of(*store_.read(), "shop", stable_test_id("suite", "test1"));
  ASSERT_EQ(found.attempts.size(), 1U);
  EXPECT_EQ(std::tuple(found.complete, found.attempts[0].run, found.attempts[0].after),
            std::tuple(false, small, "test0"s));
  indexer.catch_up_briefly(1);
  found = result_tables::attempts_of(*store_.read(), "shop", stable_test_id("suite", "test1"));
  EXPECT_EQ(std::tuple(found.complete, found.attempts.at(1).run), std::tuple(true, large));
  EXPECT_EQ(count_of("results"), 2502);
  EXPECT_EQ(count_of("tests"), 2500);
}

TEST_F(StoreContract, ADamagedRunHoldsUpNoOther) {
  add_run_of(1);
  const RunId damaged = add_run_of(1);
  connect_to(location_)->run("UPDATE events SET full_size = 7 WHERE run = ?", damaged);
  connect_to(location_)->run("UPDATE runs SET repack_from = 0");
  Indexer(location_).catch_up();
  while (store_.trim_output(0, never)) continue;
  EXPECT_EQ(count_of("results"), 1);
  EXPECT_EQ(count_of("runs WHERE results_state = 'unreadable'"), 1);
  EXPECT_THROW(store_.batches(damaged, 0, 1), InputError);
}

TEST_F(StoreContract, ALargeRunIsRemovedInStepsWithTheTestsThatOnlyItHad) {
  const RunId old = add_run_of(10'100, "gone");
  connect_to(location_)->run("UPDATE runs SET created_at = 1000 WHERE id = ?", old);
  add_run_of(1);
  Indexer(location_).catch_up();
  EXPECT_TRUE(store_.remove_old_runs(-never, 1, never));
  EXPECT_EQ(count_of("results"), 100);
  while (store_.remove_old_runs(-never, 1, never)) continue;
  EXPECT_FALSE(store_.run(old));
  EXPECT_EQ(count_of("results JOIN tests ON id = test"), 1);
  EXPECT_EQ(count_of("tests"), 1);
}

TEST_F(StoreContract, OutputIsSparedWhileItsRunIsLiveOrFresh) {
  const RunId run = add_run();
  const std::string text = random_hex(400'000);
  for (int batch = 0; batch < 3; ++batch) append({run, {Problem{.message = text, .output = text}}});
  const auto bytes_kept = [&](Seconds spared_after) {
    while (store_.trim_output(1, spared_after)) continue;
    std::size_t bytes = 0;
    store_.for_each_event(run, [&](const RunEvent& event) {
      if (const auto* problem = std::get_if<Problem>(&event)) bytes += problem->message.size() + problem->output.size();
    });
    return bytes;
  };
  EXPECT_EQ(bytes_kept(never), 6 * text.size());
  append({run, {RunEnded{}}});
  EXPECT_EQ(bytes_kept(0), 6 * text.size());
  EXPECT_LT(bytes_kept(never), 4000U);
}

TEST_F(StoreContract, TextMayHoldAnyBytes) {
  for (const std::string& project :
       {"nul\0byte"s, "nul"s, "\xff\xc3"s, "\U0010FEFF"s, "\xff"s, "caf\u00e9"s, "'; DROP TABLE runs; -- ? $1 \\"s}) {
    add_run(project);
    const std::vector<RunRecord> found = store_.runs({.project = project, .most = 9});
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].title, "title of " + project);
  }
}

TEST_F(StoreContract, RetentionSparesLiveRunsAndNumbersAreNotReused) {
  const RunId live = add_run();
  for (int count = 0; count < 3; ++count) add_ended_run();
  store_.remove_old_runs(never, 1, 0);
  EXPECT_EQ(store_.runs({.most = 9}).size(), 4U);
  store_.remove_old_runs(-never, 2, never);
  EXPECT_EQ(ids_of(store_.runs({.most = 9})), (std::vector<RunId>{4, 3, live}));
  store_.remove_old_runs(never, 9, never);
  EXPECT_TRUE(store_.batches(4, 0, 1).empty());
  EXPECT_FALSE(store_.run_ended_at(4));
  EXPECT_EQ(add_run(), 5);
}

TEST_F(StoreContract, ACopyHasEverythingAndSkipsNumbers) {
  const std::string secret = store_.add_token({.role = TokenRole::admin});
  store_.set_setting("epoch", "3");
  for (const char* action : {"first", "second"}) store_.add_action({1.5, "ann", "", action});
  const RunId run = add_ended_run();
  platform::create_private_folder(folder_.path() / "copy");
  store_.copy_to(folder_.path() / "copy");
  Store copy({folder_.path() / "copy"});
  EXPECT_TRUE(copy.find_token(secret));
  EXPECT_EQ(copy.setting("epoch"), "100003");
  EXPECT_EQ(copy.actions(1).at(0).action, "second");
  EXPECT_EQ(copy.batches(run, 0, 1), store_.batches(run, 0, 1));
  EXPECT_EQ(copy.add_run({plan_in("shop")}, "ann", ""), 100'002);
}

TEST_F(StoreContract, ManyMayMigrateAtOnce) {
  const StoreLocation fresh = empty_location(folder_.path() / "fresh");
  std::vector<std::jthread> openers(4);
  for (std::jthread& opener : openers) opener = std::jthread([&] { EXPECT_NO_THROW(Store(fresh).add_token({})); });
  openers.clear();
  EXPECT_EQ(Store(fresh).tokens().size(), 4U);
}

TEST_F(StoreContract, ANewerStoreIsRefused) {
  if (location_.database) {
    Postgresql(*location_.database).run("UPDATE schema_version SET version = 999");
  } else {
    Sqlite(location_.data_folder / sqlite_file).run_script("PRAGMA user_version = 999");
  }
  EXPECT_THROW(Store{location_}, Error);
}

class Leading : public StoreContract {
 protected:
  void SetUp() override {
    if (!location_.database) GTEST_SKIP() << "tests/e2e/lab/test_postgresql.py runs this";
    row_.emplace(*location_.database, 3600);
    ASSERT_EQ(row_->take(0, "authority"), 1);
  }

  std::optional<LeaderRow> row_;
};

TEST_F(Leading, OnlyAnExpiredLeaseIsTaken) {
  EXPECT_FALSE(row_->take(1, "authority"));
  EXPECT_TRUE(row_->renew(1));
  row_->give_up(1);
  EXPECT_FALSE(row_->take(0, "authority"));
  EXPECT_EQ(row_->take(1, "authority"), 2);
  EXPECT_FALSE(row_->renew(1));
  row_->give_up(1);
  EXPECT_FALSE(row_->read().has_expired);
}

TEST_F(Leading, ADeposedLeaderWritesNothing) {
  Store deposed({location_.data_folder, location_.database, 1});
  const RunId run = deposed.add_run({plan_in("shop")}, "ann", "").value();
  row_->give_up(1);
  ASSERT_EQ(row_->take(1, "authority"), 2);
  std::vector<RunUpdate> updates{{run, {RunEnded{}}}};
  EXPECT_THROW(deposed.append(updates), Outage);
  EXPECT_THROW(deposed.add_run({plan_in("shop")}, "ann", ""), Outage);
  EXPECT_THROW(deposed.add_token({}), Outage);
  EXPECT_THROW(deposed.set_setting("colour", "red"), Outage);
  EXPECT_THROW(Postgresql(*location_.database, 1).query("DELETE FROM runs RETURNING id"), Error);
  EXPECT_EQ(store_.live_runs().size(), 1U);
}

TEST_F(Leading, AnOpenTransactionHoldsUpNeitherRenewalNorTakeover) {
  Postgresql frozen(*location_.database, 1);
  Database::Transaction transaction(frozen);
  frozen.run("INSERT INTO settings VALUES ('colour', 'red')");
  EXPECT_TRUE(row_->renew(1));
  row_->give_up(1);
  // Well before the server would end the transaction by itself.
  for (const Seconds deadline = steady_now() + 20; !row_->take(1, "authority");) ASSERT_LT(steady_now(), deadline);
  EXPECT_THROW(transaction.commit(), Outage);
  EXPECT_FALSE(store_.setting("colour"));
}

}  // namespace
}  // namespace muster
