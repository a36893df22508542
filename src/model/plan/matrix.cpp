#include "model/plan/matrix.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"

namespace muster {
namespace {

constexpr std::size_t most_cells = 10'000;

std::vector<Configuration> multiply(const std::vector<Configuration>& cells, const std::string& key,
                                    const Strings& values) {
  std::vector<Configuration> product;
  for (const Configuration& cell : cells) {
    std::set<std::string> seen;
    for (const std::string& value : values) {
      // A named configuration keeps its own value, so there an axis only selects.
      const auto own = cell.values.find(key);
      if (!seen.insert(value).second || (own != cell.values.end() && own->second != value)) continue;
      product.push_back(cell);
      product.back().values[key] = value;
      if (product.size() > most_cells) throw InputError("a matrix has at most 10,000 configurations");
    }
  }
  return product;
}

}  // namespace

void set_axis(Matrix& matrix, const std::string& text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  const std::string key(trim(text.substr(0, equals)));
  Strings values;
  for (const std::string& value : split(text.substr(std::min(equals + 1, text.size())), ','))
    values.emplace_back(trim(value));
  if (key.empty() || std::ranges::count(values, "") > 0) {
    throw InputError(fmt::format("\"{}\" is not a matrix", text),
                     "write KEY=VALUE,VALUE, such as browser=chrome,firefox");
  }
  matrix.axes[key] = values;
}

std::vector<Configuration> expand(const Matrix& matrix) {
  std::vector<Configuration> cells = matrix.named.empty() ? std::vector<Configuration>(1) : matrix.named;
  for (const auto& [key, values] : matrix.axes) cells = multiply(cells, key, values);
  std::erase_if(cells, [&](const Configuration& cell) {
    return std::ranges::any_of(matrix.exclude, [&](const StringMap& excluded) {
      return std::ranges::all_of(excluded, [&](const auto& wanted) {
        const auto own = cell.values.find(wanted.first);
        return own != cell.values.end() && equal_ignoring_case(own->second, wanted.second);
      });
    });
  });
  for (Configuration& cell : cells) {
    for (const auto& [key, value] : cell.values) {
      if (key == configuration_name_key || std::ranges::count(matrix.environment_only, key) > 0) continue;
      cell.require.push_back(fmt::format("{}={}", key, value));
    }
  }
  return cells;
}

std::string fill_in(std::string text, const StringMap& values) {
  for (const auto& [key, value] : values) text = replace_all(std::move(text), fmt::format("{{{}}}", key), value);
  return text;
}

}  // namespace muster
