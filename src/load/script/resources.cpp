#include "load/script/resources.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "load/model/shares.h"
#include "load/script/template.h"

namespace muster::load {
namespace {

auto key_of(const Table& table) { return std::tuple(table.file, table.element, table.order); }

}  // namespace

Rows::Rows(DataTable table, RowOrder order, const std::vector<std::uint32_t>& owners, std::uint32_t agent)
    : table_(std::move(table)), order_(order) {
  if (order != RowOrder::unique || owners.empty()) return;
  for (std::uint32_t row = 0; row < table_.rows.size(); ++row) {
    if (owners[row % owners.size()] == agent) own_.push_back(row);
  }
}

std::optional<std::uint32_t> Rows::take() {
  if (order_ == RowOrder::fixed) return 0;
  if (order_ == RowOrder::random) return randomness()() % table_.rows.size();
  const std::uint64_t turn = taken_.fetch_add(1, std::memory_order_relaxed);
  if (order_ == RowOrder::sequential) return turn % table_.rows.size();
  return turn < own_.size() ? std::optional(own_[turn]) : std::nullopt;
}

Resources::Resources(const WorkerJob& job, std::optional<StringMap> environment)
    : job_(job), paths_(job.workspace, job.shipped_roots), environment_(std::move(environment)) {}

/// Of every scenario that has the table, so that each agent divides its rows alike, whichever of them it runs.
std::vector<std::uint32_t> Resources::owners_of_users_of(const Table& table) const {
  std::vector<std::uint32_t> owners;
  for (const Scenario& scenario : job_.plan.scenarios) {
    bool has_it = false;
    for_each_test(scenario, [&](const Test& test) {
      has_it |= std::ranges::any_of(test.tables, [&](const Table& other) { return key_of(other) == key_of(table); });
    });
    if (has_it) std::ranges::copy(owners_of_users(scenario, job_.assignment.participants), std::back_inserter(owners));
  }
  return owners;
}

Rows& Resources::rows(const Table& table) {
  const auto key = key_of(table);
  if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
  return rows_
      .try_emplace(key, read_data_table(paths_.locate(table.file), table.element), table.order,
                   owners_of_users_of(table), job_.assignment.position)
      .first->second;
}

const std::string& Resources::file(const std::string& client_path) {
  if (!files_.contains(client_path)) files_.emplace(client_path, read_file(paths_.locate(client_path)));
  return files_.at(client_path);
}

std::string Resources::with_environment(std::string text, Escape credentials) const {
  for (std::size_t open = 0; (open = text.find("{{", open)) != std::string::npos;) {
    const std::size_t close = text.find("}}", open);
    const std::string name(trim(text.substr(open + 2, close - open - 2)));
    if (close == std::string::npos || !name.starts_with("env."))
      throw InputError("only {{env.NAME}} can stand in a proxy or a client's certificate");
    std::string value = knows_environment() ? constant(name).value() : "";
    if (credentials == Escape::url && text.find('@', close) != std::string::npos) value = percent_encode(value);
    text.replace(open, close + 2 - open, value);
    open += value.size();
  }
  return text;
}

std::string Resources::path_of(const std::string& written) const {
  return written.empty() || contains(written, "{{") ? with_environment(written) : paths_.locate(written).string();
}

std::optional<std::string> Resources::constant(const std::string& name) const {
  const auto is = [&](std::string_view known) { return equal_ignoring_case(name, known); };
  if (is("$IEAcceptLanguage")) return "en-US";
  if (is("$agent") || is("$AgentName")) return job_.self().name;
  if (is("$AgentId")) return std::to_string(job_.assignment.position + 1);
  if (is("$AgentCount")) {
    return std::to_string(std::ranges::count(job_.assignment.participants, "", &Participant::role));
  }
  if (!name.starts_with("env.")) return std::nullopt;
  const auto found = environment_->find(name.substr(4));
  if (found == environment_->end()) {
    throw InputError("the environment has no variable " + name.substr(4), "set it where the agent starts");
  }
  return found->second;
}

}  // namespace muster::load
