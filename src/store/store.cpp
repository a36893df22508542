// The store's record of the lab: settings, tokens and agents. Runs are in runs.cpp.

#include "store/store.h"

#include <algorithm>

#include "base/crypto.h"
#include "platform/files.h"
#include "protocol/codec.h"
#include "store/migrations.h"

namespace muster {
namespace {

constexpr std::size_t secret_bytes = 20;

std::unique_ptr<Database> open_store(const StoreLocation& location) {
  platform::create_private_folder(location.data_folder);
  return connect_to(location);
}

TokenRecord token_from(const Database::Rows& row) {
  return {row.integer(0),     static_cast<TokenRole>(row.integer(1)), row.text(2), row.text(3), row.real(4),
          row.integer(5) != 0};
}

}  // namespace

Store::Store(const StoreLocation& location)
    : database_(open_store(location)), readers_([location] { return connect_to(location); }) {
  migrate(*database_);
}

std::optional<std::string> Store::setting(const std::string& name) {
  const auto reader = readers_.take();
  Database::Rows row = reader->query("SELECT value FROM settings WHERE name = ?", name);
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

void Store::set_setting(const std::string& name, const std::string& value) {
  const std::scoped_lock lock(mutex_);
  database_->run("INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2", name, value);
}

std::optional<std::string> Store::addresses() {
  std::optional<std::string> own = setting(address_setting);
  if (!own || database_->dialect() == Dialect::sqlite) return own;
  Strings all = split(*own, ',');
  const auto reader = readers_.take();
  for (Database::Rows row = reader->query("SELECT address FROM controllers WHERE seen_at > now() - interval '1 day' "
                                          "ORDER BY seen_at DESC LIMIT 4");
       row.next();) {
    for (std::string& address : split(row.text(0), ',')) {
      if (std::ranges::count(all, address) == 0) all.push_back(std::move(address));
    }
  }
  return join(all, ",");
}

std::string Store::add_token(const TokenRecord& token) {
  std::string secret = random_hex(secret_bytes);
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(*database_);
  database_->run("INSERT INTO tokens (secret_hash, role, name, project, created_at) VALUES (?, ?, ?, ?, ?)",
                 sha256(secret), static_cast<int>(token.role), token.name, token.project, unix_now());
  database_->run("UPDATE tokens SET name = ? || '-' || id WHERE secret_hash = ? AND name = ''", name_of(token.role),
                 sha256(secret));
  transaction.commit();
  return secret;
}

std::optional<TokenRecord> Store::find_token(const std::string& secret) {
  const auto reader = readers_.take();
  Database::Rows row = reader->query(
      "SELECT id, role, name, project, created_at, revoked FROM tokens WHERE secret_hash = ?", sha256(secret));
  return row.next() ? std::optional(token_from(row)) : std::nullopt;
}

std::vector<TokenRecord> Store::tokens() {
  const auto reader = readers_.take();
  std::vector<TokenRecord> tokens;
  for (Database::Rows row =
           reader->query("SELECT id, role, name, project, created_at, revoked FROM tokens WHERE role <> ? ORDER BY id",
                         static_cast<int>(TokenRole::enrolled));
       row.next();) {
    tokens.push_back(token_from(row));
  }
  return tokens;
}

bool Store::revoke_token(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  return database_->run("UPDATE tokens SET revoked = 1 WHERE id = ? AND role <> ?", id,
                        static_cast<int>(TokenRole::enrolled)) > 0;
}

std::vector<AgentRecord> Store::agents() {
  const auto reader = readers_.take();
  std::vector<AgentRecord> agents;
  for (Database::Rows row = reader->query("SELECT record FROM agents ORDER BY name"); row.next();) {
    agents.push_back(decode<AgentRecord>(row.text(0)));
  }
  return agents;
}

void Store::save_agent(const AgentRecord& agent) {
  const std::scoped_lock lock(mutex_);
  database_->run("INSERT INTO agents VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET record = ?2", agent.name,
                 Blob{encode(agent)});
}

void Store::remove_agent(const std::string& name) {
  revoke_agent_credentials(name);
  const std::scoped_lock lock(mutex_);
  database_->run("DELETE FROM agents WHERE name = ?", name);
}

void Store::delete_agent_credentials(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  database_->run("DELETE FROM tokens WHERE role = ? AND name = ?", static_cast<int>(TokenRole::enrolled), name);
}

void Store::revoke_agent_credentials(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  database_->run("UPDATE tokens SET revoked = 1 WHERE role = ? AND name = ?", static_cast<int>(TokenRole::enrolled),
                 name);
}

}  // namespace muster
