#include "store/postgresql/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "store/postgresql/values.h"

namespace muster {
namespace {

// What comes before the URL is a default, which the URL may change. A dead peer is noticed within 10 s.
constexpr std::array<std::pair<const char*, const char*>, 8> connection_options{{
    {"fallback_application_name", "muster"},
    {"target_session_attrs", "read-write"},
    {"connect_timeout", "5"},
    {"keepalives_idle", "3"},
    {"keepalives_interval", "2"},
    {"tcp_user_timeout", "9000"},
    {"dbname", nullptr},
    {"client_encoding", "UTF8"},
}};

// An acknowledgement promises that the result is on disk, and the locks of a vanished client must not last.
constexpr const char* session_settings = R"(
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '30s')";

template <class Call>
auto with_options(const DatabaseUrl& url, Call call) {
  std::array<const char*, connection_options.size() + 1> keywords{};
  std::array<const char*, connection_options.size() + 1> values{};
  for (std::size_t index = 0; index < connection_options.size(); ++index) {
    const auto [keyword, value] = connection_options.at(index);
    keywords.at(index) = keyword;
    values.at(index) = value != nullptr ? value : url.secret_text().c_str();
  }
  return call(keywords.data(), values.data(), 1);
}

std::string first_line_of(const char* message) {
  const std::string_view text = message;
  return std::string(trim(text.substr(0, text.find('\n'))));
}

/// The server is full, or has yet to be promoted. libpq gives no code for a failure to connect.
bool is_passing_refusal(const std::string& cause) {
  return std::ranges::any_of(std::array{"read-only", "too many c", "connection slots"},
                             [&](const char* words) { return contains(cause, words); });
}

}  // namespace

/// The rows of one result, or with none given those that the connection receives one at a time.
class Postgresql::Results final : public Cursor {
 public:
  Results(Postgresql& database, Result whole) : database_(database), streaming_(!whole), result_(std::move(whole)) {}
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  ~Results() override {
    if (streaming_) database_.hang_up();  // Quicker than reading the rest.
  }

  bool next() override {
    decoded_.clear();
    if (!streaming_) return ++row_ < pq().ntuples(result_.get());
    result_ = database_.checked(pq().getResult(database_.connection_.get()));
    row_ = 0;
    streaming_ = pq().ntuples(result_.get()) > 0;
    if (!streaming_) pq().clear(pq().getResult(database_.connection_.get()));
    return streaming_;
  }

  int columns() const override { return pq().nfields(result_.get()); }
  SqlValue at(int column) override { return value_in(result_.get(), row_, column, decoded_); }

 private:
  Postgresql& database_;
  bool streaming_;
  Result result_;
  int row_ = -1;
  std::deque<std::string> decoded_;
};

Postgresql::Postgresql(DatabaseUrl url, std::optional<std::int64_t> epoch)
    : url_(std::move(url)), epoch_(epoch), connection_(nullptr, pq().finish) {
  try {
    connect();
    return;
  } catch (const Outage&) {
    if (with_options(url_, pq().pingParams) != PQPING_OK) throw;
  }
  try {
    next_attempt_at_ = 0;
    connect();  // The server may have come up between the two.
  } catch (const Outage& refusal) {
    if (is_passing_refusal(failure_)) throw;
    throw InputError(refusal.what(),
                     "check the URL's user and database, and the password there, in PGPASSWORD or in ~/.pgpass");
  }
}

void Postgresql::connect() {
  const Seconds started_at = steady_now();
  if (started_at >= next_attempt_at_) {
    connection_.reset(with_options(url_, pq().connectdbParams));
    if (pq().status(connection_.get()) != CONNECTION_OK) {
      failure_ = first_line_of(pq().errorMessage(connection_.get()));
      hang_up();
      // Callers that queued behind a slow failure share it, and do not each wait as long again.
      next_attempt_at_ = steady_now() + ((steady_now() - started_at) / 10);
    }
  }
  if (!connection_) {
    throw Outage(fmt::format("cannot connect to {}: {}", name(), failure_),
                 "check that PostgreSQL runs there, and accepts connections from this machine");
  }
  pq().setNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  try {
    const char* reported = pq().parameterStatus(connection_.get(), "server_encoding");
    if (const std::string encoding = reported != nullptr ? reported : "UTF8";
        encoding != "UTF8" && encoding != "SQL_ASCII") {
      throw InputError(fmt::format("{} has the encoding {}", name(), encoding),
                       "make one with `createdb --encoding UTF8 --template template0`");
    }
    checked(pq().exec(connection_.get(), session_settings));
    if (epoch_) checked(pq().exec(connection_.get(), "SET default_transaction_read_only = on"));
  } catch (const Error&) {
    hang_up();
    throw;
  }
}

void Postgresql::hang_up() {
  connection_.reset();
  statement_names_.clear();
}

/// An idle connection may have broken unseen, so outside a transaction `step` gets a second try on a new one.
template <class Step>
auto Postgresql::on_connection(Step step) {
  if (connection_) {
    try {
      return step();
    } catch (const Outage&) {
      if (in_transaction_) throw;
    }
  }
  if (in_transaction_) throw Outage("lost the connection to " + name());
  connect();
  return step();
}

Postgresql::Result Postgresql::checked(PGresult* raw) {
  Result result(raw, pq().clear);
  const ExecStatusType status = pq().resultStatus(raw);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_SINGLE_TUPLE) return result;
  const char* reported = pq().resultErrorField(raw, PG_DIAG_MESSAGE_PRIMARY);
  const std::string cause = first_line_of(reported != nullptr ? reported : pq().errorMessage(connection_.get()));
  const char* severity = pq().resultErrorField(raw, PG_DIAG_SEVERITY_NONLOCALIZED);
  // Any other failure is libpq's own, or ends the session.
  if (severity != nullptr && std::string_view(severity) == "ERROR" && pq().status(connection_.get()) == CONNECTION_OK)
    throw Error(fmt::format("{}: {}", name(), cause));
  hang_up();
  throw Outage(fmt::format("lost the connection to {}: {}", name(), cause));
}

const char* Postgresql::prepare(std::string_view sql, const Parameters& parameters) {
  if (const auto known = statement_names_.find(sql); known != statement_names_.end()) return known->second.c_str();
  std::string statement = std::to_string(statement_names_.size() + 1);
  checked(pq().prepare(connection_.get(), statement.c_str(), with_numbered_parameters(sql).c_str(), parameters.count(),
                       parameters.types.data()));
  return statement_names_.emplace(sql, std::move(statement)).first->second.c_str();
}

Postgresql::Result Postgresql::execute(std::string_view sql, std::span<const SqlValue> values) {
  const Parameters parameters(values);
  return on_connection([&] {
    const char* statement = prepare(sql, parameters);
    return checked(pq().execPrepared(connection_.get(), statement, parameters.count(), parameters.starts.data(),
                                     parameters.lengths.data(), parameters.formats.data(), binary_format));
  });
}

std::unique_ptr<Database::Cursor> Postgresql::open(std::string_view sql, std::span<const SqlValue> values) {
  return std::make_unique<Results>(*this, execute(sql, values));
}

std::unique_ptr<Database::Cursor> Postgresql::open_stream(std::string_view sql, std::span<const SqlValue> values) {
  const Parameters parameters(values);
  run_script("SELECT");  // Replaces a connection that broke while it was idle, which sending alone does not notice.
  const char* statement = prepare(sql, parameters);
  if (pq().sendQueryPrepared(connection_.get(), statement, parameters.count(), parameters.starts.data(),
                             parameters.lengths.data(), parameters.formats.data(), binary_format) == 0 ||
      pq().setSingleRowMode(connection_.get()) == 0) {
    checked(nullptr);
  }
  return std::make_unique<Results>(*this, Result(nullptr, pq().clear));
}

int Postgresql::change(std::string_view sql, std::span<const SqlValue> values) {
  std::optional<Transaction> own;
  if (!in_transaction_) own.emplace(*this);
  const Result result = execute(sql, values);
  if (own) own->commit();
  return static_cast<int>(parse_number(pq().cmdTuples(result.get())).value_or(0));
}

void Postgresql::run_script(const std::string& sql) {
  on_connection([&] { checked(pq().exec(connection_.get(), sql.c_str())); });
}

void Postgresql::begin(Access access) {
  const bool is_fenced = epoch_ && access == Access::write;
  std::string sql = access == Access::write ? "BEGIN READ WRITE" : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
  // This lock keeps the epoch as it is until the commit, and lets the lease be renewed meanwhile.
  if (is_fenced) sql += fmt::format("; SELECT FROM leader WHERE epoch = {} FOR KEY SHARE", *epoch_);
  try {
    const Result result = on_connection([&] { return checked(pq().exec(connection_.get(), sql.c_str())); });
    if (is_fenced && pq().ntuples(result.get()) == 0) throw Outage("another controller has taken over");
  } catch (const Error&) {
    roll_back();
    throw;
  }
  in_transaction_ = true;
}

void Postgresql::commit() {
  if (!connection_ || pq().transactionStatus(connection_.get()) != PQTRANS_INTRANS)
    throw Outage("a transaction was cut short in " + name());
  in_transaction_ = false;
  try {
    checked(pq().exec(connection_.get(), "COMMIT"));
  } catch (const Outage& lost) {
    throw CommitInDoubt(lost);
  }
}

void Postgresql::roll_back() noexcept {
  in_transaction_ = false;
  if (!connection_ || pq().transactionStatus(connection_.get()) == PQTRANS_IDLE) return;
  pq().clear(pq().exec(connection_.get(), "ROLLBACK"));
  if (pq().transactionStatus(connection_.get()) != PQTRANS_IDLE) hang_up();
}

}  // namespace muster
