#include "runners/pytest/drawn_names.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace muster::pytest {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";
constexpr std::size_t shortest_drawn_number = 8;

/// In `form`, x stands for a hexadecimal digit.
bool begins_like(std::string_view text, std::string_view form) {
  return std::ranges::equal(text.substr(0, form.size()), form, [](char found, char wanted) {
    return wanted == 'x' ? hex_digits.find(found) != std::string_view::npos : found == wanted;
  });
}

std::size_t end_of_run(std::string_view text, std::string_view characters, std::size_t from) {
  return std::min(text.find_first_not_of(characters, from), text.size());
}

/// Of the value that the text begins with; 0 if there is none.
std::size_t value_length(std::string_view text) {
  constexpr std::string_view uuid = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  constexpr std::string_view time = "xx:xx:xx";
  if (begins_like(text, uuid)) return uuid.size();
  const std::size_t whole = begins_like(text, time) ? time.size() : end_of_run(text, hex_digits, 0);
  if (whole < shortest_drawn_number) return 0;
  return text.substr(whole).starts_with('.') ? end_of_run(text, digits, whole + 1) : whole;
}

struct Parts {
  std::string shape;  ///< The name without its values.
  Strings values;
};

Parts parts_of(std::string_view name) {
  const std::size_t parameters = std::min(name.find('['), name.size());
  Parts parts{.shape = std::string(name.substr(0, parameters))};
  for (std::string_view rest = name.substr(parameters); !rest.empty();) {
    const std::size_t length = value_length(rest);
    if (length > 0) parts.values.emplace_back(rest.substr(0, length));
    parts.shape += length > 0 ? '\0' : rest.front();
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return parts;
}

}  // namespace

std::optional<Strings> pair_with_listed(const Strings& collected, const Strings& listed) {
  if (collected.size() != listed.size()) return std::nullopt;
  std::map<std::string, std::deque<std::string>> by_shape;
  for (const std::string& name : listed) by_shape[parts_of(name).shape].push_back(name);

  Strings names;
  std::set<std::string> gone;
  std::set<std::string> added;
  for (const std::string& name : collected) {
    const Parts own = parts_of(name);
    std::deque<std::string>& alike = by_shape[own.shape];
    if (alike.empty()) return std::nullopt;
    const Strings listed_values = parts_of(alike.front()).values;
    if (listed_values.size() != own.values.size()) return std::nullopt;
    for (std::size_t at = 0; at < own.values.size(); ++at) {
      if (own.values[at] == listed_values[at]) continue;
      gone.insert(listed_values[at]);
      added.insert(own.values[at]);
    }
    names.push_back(std::move(alike.front()));
    alike.pop_front();
  }
  // A value that only moved to another row was shuffled, and not drawn.
  if (std::ranges::any_of(added, [&](const std::string& value) { return gone.contains(value); })) return std::nullopt;
  return names;
}

}  // namespace muster::pytest
