#include "runners/ctest/project/presets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "platform/conventions.h"
#include "platform/system.h"
#include "runners/ctest/expressions.h"

namespace muster::ctest {
namespace {

using nlohmann::json;

/// Beyond this, presets inherit from each other or variables name each other.
constexpr int deepest_preset_reference = 64;

[[noreturn]] void refuse_presets(const std::string& cause) {
  throw InputError("cannot use the project's CMake presets: " + cause, "`ctest --list-presets` checks and lists them");
}

/// Fills in what `child` does not say. Variables and groups of settings are inherited one by one.
void inherit(json& child, const json& parent) {
  for (const auto& [key, value] : parent.items()) {
    if (key == "useUnion") continue;  // CMake hands it down only with a whole `include`.
    if (!child.contains(key) || child[key] == json("")) {
      child[key] = value;
    } else if (key == "environment") {
      for (const auto& [name, text] : value.items()) child[key].emplace(name, text);
    } else if (child[key].is_object() && value.is_object() && key != "condition" && key != "index" &&
               key != "fixtures") {
      inherit(child[key], value);
    }
  }
}

class Macros {
 public:
  Macros(const fs::path& source, const json& preset)
      : variables_(preset.value("environment", json::object())),
        values_{{"sourceDir", source.generic_string()},
                {"sourceParentDir", source.parent_path().generic_string()},
                {"sourceDirName", source.filename().string()},
                {"presetName", preset.value("name", "")},
                {"generator", preset.value("generator", "")},
                {"fileDir", preset.value("fileDir", "")},
                {"hostSystemName", platform::is_windows ? "Windows" : "Linux"},
                {"dollar", "$"},
                {"pathListSep", platform::path_list_separator}} {}

  std::string expand(std::string_view text, int depth = 0) const {
    if (depth > deepest_preset_reference) refuse_presets("their variables name each other");
    std::string expanded;
    while (!text.empty()) {
      const bool is_macro = text.starts_with("${") || text.starts_with("$env{") || text.starts_with("$penv{");
      const std::size_t end = is_macro ? text.find('}') : std::string_view::npos;
      if (end == std::string_view::npos) {
        expanded += text.front();
        text.remove_prefix(1);
        continue;
      }
      const std::size_t open = text.find('{');
      expanded += value_of(text.substr(1, open - 1), std::string(text.substr(open + 1, end - open - 1)), depth);
      text.remove_prefix(end + 1);
    }
    return expanded;
  }

 private:
  std::string value_of(std::string_view kind, const std::string& name, int depth) const {
    if (kind.empty() && !values_.contains(name)) refuse_presets(fmt::format("${{{}}} is no macro", name));
    if (kind.empty()) return values_.at(name);
    if (kind == "env" && variables_.contains(name) && variables_[name].is_string()) {
      return expand(variables_[name].get<std::string>(), depth + 1);
    }
    if (name == "MUSTER_TOKEN" || name == "MUSTER_DATABASE")
      throw InputError(name + " would be stored with the run", "take it out of the preset, and use --secret " + name);
    return platform::variable(name).value_or("");
  }

  json variables_;
  StringMap values_;
};

class Presets {
 public:
  explicit Presets(fs::path source) : source_(std::move(source)) {
    for (const char* name : {"CMakeUserPresets.json", "CMakePresets.json"}) {
      if (fs::exists(source_ / name)) read(source_ / name);
    }
  }

  Strings names(const std::string& kind) const {
    Strings names;
    for (const auto& [key, preset] : presets_) {
      if (key.first == kind && !preset.value("hidden", false)) names.push_back(key.second);
    }
    return names;
  }

  /// With all that it inherits.
  json find(const std::string& kind, const std::string& name, int depth = 0) const {
    const auto found = presets_.find({kind, name});
    if (found == presets_.end()) refuse_presets(fmt::format("{} has no \"{}\"", kind, name));
    if (depth > deepest_preset_reference) refuse_presets("they inherit from each other");
    json preset = found->second;
    const json parents = preset.value("inherits", json::array());
    for (const json& parent : parents) inherit(preset, find(kind, parent.get<std::string>(), depth + 1));
    if (preset.value("condition", json()).is_null()) preset.erase("condition");  // A null is not inherited.
    return preset;
  }

  fs::path build_folder(const json& configure) const {
    return (source_ / Macros(source_, configure).expand(configure.value("binaryDir", ""))).lexically_normal();
  }

 private:
  void read(const fs::path& file) {
    if (!files_.insert(fs::weakly_canonical(file)).second) return;
    const json document = json::parse(read_file(file), nullptr, false, true);
    if (!document.is_object()) refuse_presets(file.string() + " is not a JSON object");
    const std::string folder = file.parent_path().generic_string();
    for (const char* kind : {"configurePresets", "testPresets"}) {
      for (json preset : document.value(kind, json::array())) {
        preset["fileDir"] = folder;
        presets_.try_emplace({kind, preset.at("name").get<std::string>()}, preset);
      }
    }
    for (const json& other : document.value("include", json::array())) {
      read(file.parent_path() / Macros(source_, {{"fileDir", folder}}).expand(other.get<std::string>()));
    }
  }

  fs::path source_;
  std::set<fs::path> files_;
  std::map<std::pair<std::string, std::string>, json> presets_;
};

bool is_condition_met(const json& condition, const Macros& macros) {
  if (condition.is_boolean()) return condition.get<bool>();
  const auto expanded = [&](const json& text) { return macros.expand(text.get<std::string>()); };
  const auto is_met = [&](const json& part) { return is_condition_met(part, macros); };
  const auto type = condition.at("type").get<std::string>();
  if (type == "const") return condition.at("value").get<bool>();
  if (type == "not") return !is_met(condition.at("condition"));
  if (type == "anyOf") return std::ranges::any_of(condition.at("conditions").get<std::vector<json>>(), is_met);
  if (type == "allOf") return std::ranges::all_of(condition.at("conditions").get<std::vector<json>>(), is_met);
  const bool negated = type.starts_with("not");
  if (type == "equals" || type == "notEquals")
    return (expanded(condition.at("lhs")) == expanded(condition.at("rhs"))) != negated;
  const std::string text = expanded(condition.at("string"));
  if (type == "matches" || type == "notMatches") {
    const std::string pattern = expanded(condition.at("regex"));
    if (!cmake_can_compile(pattern))
      refuse_presets(fmt::format("CMake cannot compile the regular expression \"{}\"", pattern));
    return first_match(Strings{pattern}, text).has_value() != negated;
  }
  if (type != "inList" && type != "notInList") refuse_presets(fmt::format("there is no condition \"{}\"", type));
  return (std::ranges::count(condition.at("list").get<std::vector<json>>(), text, expanded) > 0) != negated;
}

/// The options of ctest that say the same. It looks for their files from the build folder.
Strings options_for(const json& preset, const Macros& macros, const fs::path& build) {
  constexpr std::array<std::pair<const char*, const char*>, 8> spellings{{{"/configuration", "-C"},
                                                                          {"/filter/include/name", "-R"},
                                                                          {"/filter/include/label", "-L"},
                                                                          {"/filter/exclude/name", "-E"},
                                                                          {"/filter/exclude/label", "-LE"},
                                                                          {"/filter/exclude/fixtures/any", "-FA"},
                                                                          {"/filter/exclude/fixtures/setup", "-FS"},
                                                                          {"/filter/exclude/fixtures/cleanup", "-FC"}}};
  const auto text_at = [&](const char* place) { return macros.expand(preset.value(json::json_pointer(place), "")); };
  Strings options;
  for (const auto& [place, option] : spellings) {
    if (const std::string value = text_at(place); !value.empty()) options.insert(options.end(), {option, value});
  }
  if (const std::string file = text_at("/execution/resourceSpecFile"); !file.empty()) {
    options.insert(options.end(), {"--resource-spec-file", (build / file).string()});
  }
  const json index = preset.value(json::json_pointer("/filter/include/index"), json());
  if (index.is_string())
    options.insert(options.end(), {"-I", (build / macros.expand(index.get<std::string>())).string()});
  if (index.is_object()) {
    Strings numbers;
    for (const char* key : {"start", "end", "stride"}) numbers.push_back(index.contains(key) ? index[key].dump() : "");
    for (const json& number : index.value("specificTests", json::array())) numbers.push_back(number.dump());
    options.insert(options.end(), {"-I", join(numbers, ",")});
  }
  if (preset.value(json::json_pointer("/filter/include/useUnion"), false)) options.insert(options.end(), {"-U", "ON"});
  return options;
}

void apply(Suite& suite, const fs::path& source, const Presets& presets, json preset) {
  for (const char* place :
       {"/execution/repeat", "/execution/testPassthroughArguments", "/overwriteConfigurationFile"}) {
    if (!preset.contains(json::json_pointer(place))) continue;
    throw InputError(
        fmt::format("the test preset {} has {}, which Muster cannot honour", preset.at("name").dump(), place + 1),
        "use a preset without it; Muster has its own --retries and --repeat");
  }
  const json configure = presets.find("configurePresets", preset.at("configurePreset").get<std::string>());
  preset["generator"] = configure.value("generator", "");
  if (preset.value("inheritConfigureEnvironment", true)) {
    inherit(preset, {{"environment", configure.value("environment", json::object())}});
  }
  const Macros macros(source, preset);
  if (preset.contains("condition") && !is_condition_met(preset.at("condition"), macros))
    refuse_presets(fmt::format("the condition of {} disables it here", preset.at("name").dump()));
  suite.target = presets.build_folder(configure).string();
  const json variables = preset.value("environment", json::object());
  for (const auto& [name, value] : variables.items()) {
    if (value.is_string()) suite.environment.try_emplace(name, macros.expand(value.get<std::string>()));
  }
  // What the command line says comes last, and wins.
  const Strings options = options_for(preset, macros, suite.target);
  suite.arguments.insert(suite.arguments.begin(), options.begin(), options.end());
  const Seconds limit_s = preset.value(json::json_pointer("/execution/timeout"), 0.0);
  if (limit_s > 0 && (suite.timeout_s == 0 || limit_s < suite.timeout_s)) suite.timeout_s = limit_s;
}

}  // namespace

std::vector<fs::path> preset_build_folders(const fs::path& source) {
  std::vector<fs::path> folders;
  try {
    const Presets presets(source);
    for (const std::string& name : presets.names("configurePresets")) {
      folders.push_back(presets.build_folder(presets.find("configurePresets", name)));
    }
  } catch (const std::exception&) {
    return folders;  // CMake could not have built with them either.
  }
  return folders;
}

void apply_test_preset(Suite& suite, const fs::path& source, const std::string& name) {
  try {
    const Presets presets(source);
    const Strings names = presets.names("testPresets");
    if (std::ranges::count(names, name) == 0) {
      throw InputError(fmt::format("{} has no test preset \"{}\"", source.string(), name), suggestion(name, names));
    }
    apply(suite, source, presets, presets.find("testPresets", name));
  } catch (const json::exception& error) {
    refuse_presets(error.what());
  }
}

}  // namespace muster::ctest
