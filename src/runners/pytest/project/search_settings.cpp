#include "runners/pytest/project/search_settings.h"

#include <algorithm>
#include <utility>

#include "runners/pytest/project/project.h"

namespace muster::pytest {

SearchSettings::SearchSettings(const Suite& suite, fs::path root) : root_(std::move(root)) {
  if (const auto added = suite.environment.find("PYTEST_ADDOPTS"); added != suite.environment.end()) {
    arguments_ = words_of(added->second);
  }
  arguments_.insert(arguments_.end(), suite.arguments.begin(), suite.arguments.end());
  for (const char* option : {"-c", "--config-file"}) {
    for (const std::string& file : values_of(option))
      named_file_ = (fs::path(suite.directory) / file).lexically_normal();
  }
  const Strings ignored = values_of("--ignore");
  for (const std::string& argument : suite.arguments) {
    if (std::ranges::count(ignored, argument) > 0) continue;
    const fs::path path = (fs::path(suite.directory) / argument.substr(0, argument.find("::"))).lexically_normal();
    std::error_code no_path;
    const bool may_hold_tests =
        fs::is_directory(path, no_path) || (path.extension() == ".py" && fs::exists(path, no_path));
    if (!argument.empty() && may_hold_tests && is_within(path, root_)) named_paths_.push_back(path);
  }
  const Strings added = from_file("addopts");
  arguments_.insert(arguments_.begin(), added.begin(), added.end());
}

Strings SearchSettings::from_file(std::string_view key) const {
  return named_file_ ? setting_words_in(*named_file_, key) : setting_words(root_, key);
}

Strings SearchSettings::list(std::string_view key) const {
  Strings words = from_file(key);
  const std::string start = std::string(key) + "=";
  for (const char* option : {"-o", "--override-ini"}) {
    for (const std::string& value : values_of(option)) {
      if (value.starts_with(start)) words = words_of(value.substr(start.size()));
    }
  }
  return words;
}

Strings SearchSettings::values_of(std::string_view option) const {
  Strings values;
  for (std::size_t index = 0; index < arguments_.size(); ++index) {
    if (!arguments_[index].starts_with(option)) continue;
    const std::string rest = arguments_[index].substr(option.size());
    if (rest.empty()) {
      if (index + 1 < arguments_.size()) values.push_back(arguments_[index + 1]);
    } else if (rest.starts_with('=')) {
      values.push_back(rest.substr(1));
    } else if (!option.starts_with("--")) {
      values.push_back(rest);
    }
  }
  return values;
}

bool SearchSettings::has(std::string_view option) const { return std::ranges::count(arguments_, option) > 0; }

}  // namespace muster::pytest
