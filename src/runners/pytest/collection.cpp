#include "runners/pytest/collection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/crypto.h"
#include "base/disjoint_names.h"
#include "model/native_order.h"
#include "runners/pytest/drawn_names.h"

namespace muster::pytest {
namespace {

/// Marks that configure a test and do not classify it.
constexpr std::array<std::string_view, 4> plumbing_marks{"", "parametrize", "usefixtures", "filterwarnings"};

/// Not a CRC, whose sums are often equal for sets of names that differ only in their digits.
std::uint64_t hash_of(const std::string& name) { return std::stoull(sha256(name).substr(0, 16), nullptr, 16); }

bool lies_in(const std::string& name, const std::string& collector) {
  return name.starts_with(collector + "::") || name.starts_with(collector + '/');
}

}  // namespace

bool Collection::add(const Message& message) {
  if (message.is("test")) {
    add_item(message);
  } else if (message.is("filtered")) {
    filtered_ = true;
  } else if (message.is("empty")) {
    empty_paths_.push_back(paths_.restore(message.text(0)));
  } else if (message.is("skipped") || message.is("broken")) {
    const std::string name = message.text(0).empty() ? "." : paths_.restore(message.text(0));
    (message.is("skipped") ? skipped_ : broken_).push_back({name, message.text(1)});
    if (message.is("broken")) sum_of_hashes_ += hash_of(name);
  } else {
    return false;
  }
  return true;
}

void Collection::add_item(const Message& message) {
  // A parameter may be a path, which differs from one agent to the next.
  const std::string id = paths_.restore(message.text(0));
  Item item{id, paths_.restore(message.text(1)), message.text(2)};
  for (std::size_t copy = 2; !positions_.try_emplace(item.name, items_.size()).second; ++copy) {
    item.name = fmt::format("{} #{}", id, copy);
  }
  for (std::size_t field = 3; field < message.size(); ++field) item.ties.push_back(message.text(field));

  sum_of_hashes_ += hash_of(item.name);
  items_.push_back(std::move(item));
}

std::vector<TestCase> Collection::tests() const {
  DisjointNames ties;
  for (const Item& item : items_) {
    for (const std::string& key : item.ties) ties.join(key, item.ties.front());
  }
  std::set<std::string> chains;
  for (const Item& item : items_) {
    const auto is_chain = [](const std::string& key) { return key.starts_with(chain_mark); };
    if (std::ranges::any_of(item.ties, is_chain)) chains.insert(ties.root(item.ties.front()));
  }

  const std::string selector = fingerprint();
  std::vector<TestCase> tests;
  tests.reserve(items_.size() + skipped_.size());
  for (const Item& item : items_) {
    TestCase& test = tests.emplace_back(
        TestCase{.name = item.name, .selector = fmt::format("{}:{}", selector, tests.size()), .group = item.scope});
    test.case_separator = " > ";
    if (!item.ties.empty()) test.together = ties.root(item.ties.front());
    if (chains.contains(test.together) && !is_in_chain(test)) test.together.insert(0, chain_mark);
    for (std::string& mark : split(item.markers, ' ')) {
      if (std::ranges::count(plumbing_marks, mark) == 0) test.properties.push_back({"TestCategory", std::move(mark)});
    }
  }
  for (const Gap& gap : skipped_) {
    TestCase& test = tests.emplace_back(TestCase{.name = gap.name, .group = gap.name});
    test.constrain().skip_reason = gap.reason.empty() ? "skipped during collection" : gap.reason;
  }
  return tests;
}

std::optional<std::size_t> Collection::position_of(const std::string& name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

std::string Collection::why_missing(const std::string& name) const {
  const std::string missing = "This test was listed, but the worker that was to run it did not collect it";
  for (const Gap& gap : broken_) {
    if (lies_in(name, gap.name))
      return fmt::format("{}: {} could not be collected.\n{}", missing, gap.name, gap.reason);
  }
  for (const Gap& gap : skipped_) {
    if (lies_in(name, gap.name)) return fmt::format("{}: {} was skipped there ({}).", missing, gap.name, gap.reason);
  }
  return missing + ". Give its parameters ids that do not depend on the time, on chance or on the machine.";
}

Strings Collection::names() const {
  Strings names;
  for (const Item& item : items_) names.push_back(item.name);
  return names;
}

std::optional<Collection> Collection::named_like(const Collection& listed) const {
  const std::optional<Strings> paired = pair_with_listed(names(), listed.names());
  if (!paired) return std::nullopt;
  Collection renamed = *this;
  renamed.positions_.clear();
  for (std::size_t position = 0; position < items_.size(); ++position) {
    const std::string& name = (*paired)[position];
    renamed.sum_of_hashes_ += hash_of(name) - hash_of(items_[position].name);
    renamed.items_[position].name = name;
    renamed.positions_[name] = position;
  }
  return renamed;
}

std::string_view listed_fingerprint(const TestCase& test) {
  return std::string_view(test.selector).substr(0, test.selector.find(':'));
}

std::size_t listed_position(const TestCase& test) {
  return static_cast<std::size_t>(parse_number(test.selector.substr(test.selector.find(':') + 1)).value_or(0));
}

std::string Collection::fingerprint() const { return fmt::format("{:016x}", sum_of_hashes_); }

}  // namespace muster::pytest
