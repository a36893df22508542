#include "runners/ctest/project/json_files.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/nesting.h"

namespace muster::ctest {
namespace {

using nlohmann::json;

constexpr std::uintmax_t largest_resource_file = std::uintmax_t{16} << 20;

void flatten(const json& value, Strings& values) {
  if (value.is_string()) {
    values.push_back(value.get<std::string>());
  } else if (value.is_array()) {
    for (const json& item : value) flatten(item, values);
  } else if (value.contains("regex")) {
    flatten(value.at("timeout"), values);
    flatten(value.at("regex"), values);
  } else if (value.contains("requirements")) {
    Strings needs;
    for (const json& need : value.at("requirements")) {
      needs.push_back(fmt::format("{}:{}", need.at(".type").get<std::string>(), need.at("slots").get<int>()));
    }
    values.push_back(join(needs, ","));
  } else if (value != false) {
    values.push_back(value.dump());
  }
}

}  // namespace

std::optional<std::vector<Entry>> read_listing(std::string_view output) {
  // The project's scripts and hooks may print before and after it.
  const std::size_t start = output.rfind('{', output.find("\"backtraceGraph\""));
  const std::size_t end = output.find("\n}", start);
  if (end == std::string_view::npos) return std::nullopt;
  try {
    const json listing = json::parse(output.substr(start, end + 2 - start));
    std::vector<Entry> entries;
    for (const json& test : listing.at("tests")) {
      Entry& entry = entries.emplace_back(Entry{.name = test.at("name").get<std::string>()});
      if (test.contains("command")) flatten(test["command"], entry.command);
      if (!test.contains("properties")) continue;
      for (const json& property : test["properties"]) {
        flatten(property.at("value"), entry.properties[property.at("name").get<std::string>()]);
      }
    }
    return entries;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

Strings read_resource_file(const fs::path& file) {
  try {
    const json specification = json::parse(read_json_text(file, largest_resource_file));
    Strings resources;
    for (const json& machine : specification.at("local")) {
      for (const auto& [type, instances] : machine.items()) {
        for (const json& instance : instances) {
          resources.push_back(
              fmt::format("{}:{}:{}", type, instance.at("id").get<std::string>(), instance.value("slots", 1U)));
        }
      }
    }
    return resources;
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(fmt::format("{}: {}", file.string(), cause.substr(cause.find(' ') + 1)),
                     "write it as ctest(1) describes under \"Resource Specification File\"");
  }
}

}  // namespace muster::ctest
