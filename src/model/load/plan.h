#pragma once

// The one model of a load test. TOML scenarios, .webtest and .loadtest files are all read into it.
// Most texts may hold {{names}}. Paths are absolute and the client's own. A `place` is "file:line", for messages.
// The structs here are sent and stored by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/time.h"

namespace muster::load {

inline constexpr std::int32_t most_users = 1'000'000;

/// Where a value is looked for. Those from `body` on need no subject.
enum class ValueSource : std::uint8_t {
  between,
  regex,
  header,
  json,
  attribute,
  field,
  inner_text,
  selected_option,
  tag_count,
  variable,
  cookie,
  body,
  hidden_fields,
  url,
  status,
  time_ms,
  page_time_ms,
  outcome,
  chance,
};

inline constexpr std::int32_t any_match = -1;
inline constexpr std::int32_t random_match = -2;

struct Probe {
  ValueSource source = ValueSource::body;
  std::string subject;  ///< The pattern, path, tag or name; for `between`, the text before the value.
  std::string detail;   ///< The attribute to read; for `between`, the text after the value; for a cookie, a URL.
  std::string where_attribute;
  std::string where_value;
  std::int32_t index = 0;  ///< Which match, from 0.
  bool ignore_case = false;
  bool patterns = false;  ///< The two texts of `between` are regular expressions.
  bool html_decode = false;
  bool in_headers = false;
  bool whole_match = false;    ///< A regex yields all that it matched, although it has a group.
  bool visual_studio = false;  ///< It reads a response as Visual Studio's rules do.
  bool keep_tags = false;      ///< In inner text.
  bool keep_spaces = false;
  bool unclosed = false;  ///< Inner text ends at the next tag.
};

struct Extraction {
  std::string variable;
  Probe probe;
  bool required = true;
};

enum class Comparison : std::uint8_t { exists, equals, contains, matches, number, below, at_most, above, at_least };

/// A validation rule, or the condition of a loop or branch.
struct Check {
  Probe probe;
  Comparison comparison = Comparison::exists;
  std::string value;
  bool negated = false;
};

/// A header, query parameter, form field or uploaded file.
struct Field {
  std::string name;
  std::string value;
  bool encode = true;
  std::string file;
  std::string content_type;
  bool unique_name = false;
  bool inherited = false;  ///< A header that the test gives to all its requests.
};

struct Credentials {
  std::string user;
  std::string password;
  std::string bearer;
  bool when_challenged = false;
  bool preauthenticate = false;  ///< A server that has challenged gets them at once from then on.
  bool inherited = false;
  std::string token_url;  ///< For OAuth's client credentials, which are then `user` and `password`.
  std::string scope;
  std::string audience;
  bool in_body = false;  ///< They go to `token_url` as form fields.
};

enum class StreamKind : std::uint8_t { none, websocket, events };

struct Request {
  std::string place;
  std::string name;
  std::string method = "GET";
  std::string url;
  std::vector<Field> query;
  std::vector<Field> headers;
  std::vector<Field> form;
  std::optional<std::string> body;
  std::string body_file;
  std::string body_bytes;  ///< Sent as they are.
  std::string content_type;
  std::string charset;  ///< Empty for UTF-8.
  Credentials credentials;
  Seconds timeout_s = 60;
  bool follow_redirects = true;
  bool parse_dependents = false;
  bool cache = false;
  bool record = true;
  bool http_1_0 = false;
  bool any_status = false;
  std::vector<std::uint32_t> statuses;  ///< Empty accepts 2xx and 3xx.
  std::vector<Extraction> extractions;
  std::vector<Check> checks;
  std::vector<Request> dependents;
  bool visual_studio = false;  ///< Only `encode` escapes values, and its dependents are those of a web test.
  StreamKind stream = StreamKind::none;
};

enum class StepKind : std::uint8_t { request, think, set, transaction, loop, branch, stream, message };

struct Step {
  StepKind kind = StepKind::request;
  std::string place;
  std::string name;   ///< The transaction's, or the variable that is set or that counts a loop's passes.
  std::string value;  ///< What is set.
  std::optional<Request> request;
  Seconds think_s = 0;
  std::optional<Check> condition;  ///< For a message, which one to wait for.
  std::optional<std::uint32_t> most_passes;
  double count_from = 1;
  double count_by = 1;
  bool advance_data = false;
  std::vector<Step> steps;
  std::vector<Step> otherwise;
  Seconds think_up_to_s = 0;  ///< If above `think_s`, the time is drawn from between them.
  bool receives = true;       ///< A message step waits for one.
};

enum class RowOrder : std::uint8_t { sequential, random, unique, fixed };

struct Table {
  std::string place;
  std::string name;  ///< A column is {{name.column}}.
  std::string file;
  std::string element;  ///< The repeated element of an XML file; empty for CSV.
  RowOrder order = RowOrder::sequential;
};

/// What a user does in one iteration: a script of steps, or a test of a framework.
struct Test {
  std::string place;
  std::string name;
  double share = 1;
  std::vector<Step> steps;
  StringMap parameters;
  std::vector<Table> tables;
  bool stop_on_error = false;
  bool fresh_variables = false;       ///< It sees nothing that the user's earlier tests extracted.
  std::string target;                 ///< The program, assembly or project that holds the test called `name`.
  std::vector<std::uint32_t> suites;  ///< The plan's suites that `target` turned out to be.
  bool visual_studio = false;         ///< Its names ignore case.
};

struct Browser {
  std::string name;
  double share = 1;
  std::uint32_t connections = 6;
  std::vector<Field> headers;
};

/// A speed of 0 is no limit.
struct Network {
  std::string name;
  double share = 1;
  double down_kbps = 0;
  double up_kbps = 0;
  Seconds round_trip_s = 0;
};

/// A figure of a run, such as "p95" of "checkout" or "cpu_percent" of "web". No subject means all requests.
struct Measure {
  std::string subject;
  std::string metric;
};

/// How far from the baseline's figure a limit lies.
struct Margin {
  double percent = 0;
  double amount = 0;
};

struct Threshold {
  std::string text;
  Measure measure;
  Comparison comparison = Comparison::below;
  double limit = 0;
  bool only_warns = false;       ///< Judged on each sample, and never fails the run.
  std::optional<Margin> margin;  ///< The client works `limit` out from it.
  std::optional<Seconds> abort_after_s;
};

/// Load moves in a straight line to `target`: a rate if the scenario has one, and otherwise users.
struct Stage {
  Seconds over_s = 0;
  double target = 0;
};

/// For the highest rate, up to the scenario's own, at which the thresholds hold.
struct RateSearch {
  double from = 1;
  Seconds trial_s = 10;
  double within_percent = 5;
};

struct Goal {
  Measure measure;
  double low = 0;
  double high = 0;
  std::uint32_t least_users = 1;
  std::uint32_t most_added = 1;
  std::uint32_t most_removed = 1;
  Seconds every_s = 1;
  bool falls_with_load = false;
  bool stop_at_goal = false;
};

enum class Mix : std::uint8_t { iterations, users, pace, sequence };
enum class Connections : std::uint8_t { per_user, per_iteration, pooled };

/// Times count from the start of the run, which is the start of its warm-up.
struct Scenario {
  std::string place;
  std::string name;
  std::uint32_t users = 1;  ///< The most there will be.
  std::uint32_t initial_users = 1;
  Seconds ramp_s = 0;  ///< Over which the initial users arrive.
  std::uint32_t step_users = 0;
  Seconds step_s = 0;
  Seconds step_ramp_s = 0;
  double rate = 0;  ///< Iterations a second; 0 lets each user go at its own speed.
  std::optional<Goal> goal;
  Seconds start_s = 0;
  Seconds end_s = 0;             ///< 0 is no limit.
  std::uint64_t iterations = 0;  ///< 0 is no limit.
  Seconds pause_s = 0;
  Mix mix = Mix::iterations;
  bool vary_pace = false;
  bool thinks = true;
  double think_deviation = 0;
  double new_users_percent = 0;
  std::vector<Browser> browsers;
  std::vector<Network> networks;
  Strings agents;                    ///< Empty for all.
  std::optional<bool> ip_switching;  ///< By default, wherever an agent has a range.
  Connections connections = Connections::per_user;
  std::uint32_t pool_size = 50;
  std::vector<Test> tests;
  std::optional<Test> setup;
  std::optional<Test> teardown;
  std::vector<Stage> stages;  ///< `rate` or `users` is their highest target.
  std::optional<RateSearch> search;
};

enum class HttpVersion : std::uint8_t { one, two, negotiated };

struct LoadPlan {
  std::string name;
  std::vector<Scenario> scenarios;
  Seconds warm_up_s = 0;
  Seconds cool_down_s = 5;
  std::vector<Threshold> thresholds;
  Strings require;
  std::uint32_t agents = 0;  ///< How many generate load; 0 is all that match.
  StringMap hosts;           ///< Where connections go instead.
  HttpVersion http = HttpVersion::one;
  bool insecure = false;
  std::string ca_file;
  Strings notes;  ///< What the file asks for that has no effect.
  // These three may hold {{env.NAME}}.
  std::string proxy;
  std::string client_cert;
  std::string client_key;
};

/// Throws InputError for a plan that no file could have given, since a controller takes plans from any client.
void validate(const LoadPlan& plan);

/// Calls `visit` with each test of a scenario, its set-up and tear-down included.
template <class AnyScenario, class Visit>
void for_each_test(AnyScenario& scenario, Visit visit) {
  if (scenario.setup) visit(*scenario.setup);
  for (auto& test : scenario.tests) visit(test);
  if (scenario.teardown) visit(*scenario.teardown);
}

}  // namespace muster::load
