#include "model/plan/labels.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace muster {
namespace {

constexpr std::size_t most_labels = 100;
constexpr std::size_t longest_label_name = 100;
constexpr std::size_t longest_label_value = 500;

bool is_label_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  return !name.empty() && name.size() <= longest_label_name && std::ranges::all_of(name, is_allowed);
}

}  // namespace

bool is_label_value(std::string_view value) {
  return !value.empty() && value.size() <= longest_label_value && printable_line(value) == value;
}

void validate_labels(const StringMap& labels) {
  if (labels.size() > most_labels) throw InputError(fmt::format("a run may have at most {} labels", most_labels));
  for (const auto& [name, value] : labels) {
    if (!is_label_name(name)) {
      throw InputError(fmt::format("\"{}\" cannot be the name of a label", printable_line(name)),
                       fmt::format("use up to {} letters, digits, _, - and .", longest_label_name));
    }
    if (!is_label_value(value)) {
      throw InputError(fmt::format("the label {} has {} value", name, value.empty() ? "no" : "a bad"),
                       fmt::format("give one line of text, of up to {} bytes", longest_label_value));
    }
  }
}

StringMap parse_labels(const Strings& texts) {
  StringMap labels;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw InputError(fmt::format("the label \"{}\" has no value", printable_line(text)), "write NAME=VALUE");
    const auto [known, is_new] = labels.try_emplace(text.substr(0, equals), text.substr(equals + 1));
    if (!is_new && known->second != text.substr(equals + 1))
      throw InputError(fmt::format("the label {} is given two values", printable_line(known->first)), "keep one");
  }
  validate_labels(labels);
  return labels;
}

}  // namespace muster
