#include "controller/hub/agent_record.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "model/load/source_ranges.h"
#include "model/plan/features.h"

namespace muster {
namespace {

constexpr std::size_t longest_name = 100;
constexpr std::size_t most_attribute_bytes = std::size_t{64} * 1024;

void check_range(std::optional<std::uint32_t> value, std::string_view what, std::uint32_t most) {
  if (value && (*value < 1 || *value > most)) throw InputError(fmt::format("{} must be from 1 to {}", what, most));
}

void check_size(const Attributes& attributes) {
  std::size_t bytes = 0;
  for (const auto& [name, values] : attributes) bytes += describe_attribute(name, values).size();
  if (bytes > most_attribute_bytes) throw InputError("an agent's attributes are over the limit of 64 KiB");
}

std::string name_in(const std::string& assignment) {
  Attributes parsed;
  add_attribute(parsed, assignment);
  if (parsed.contains("name")) throw InputError("an agent's name is fixed when it joins");
  return parsed.begin()->first;
}

/// Without the spaces that may stand around its name and its value.
std::string in_plain_form(const std::string& assignment) {
  Attributes parsed;
  add_attribute(parsed, assignment);
  return describe_attribute(parsed.begin()->first, parsed.begin()->second);
}

void check_value(const std::string& name, const Attributes& attributes) {
  if (name == "ip_range") load::parse_ip_range(join(attributes.at(name), ","));
  if (name == "source_ports") load::parse_source_ports(join(attributes.at(name), ","));
}

void remove(AgentRecord& record, const std::string& assignment) {
  const std::string name = name_in(assignment);
  std::erase_if(record.added, [&](const std::string& added) {
    return contains(assignment, "=") ? equal_ignoring_case(in_plain_form(added), in_plain_form(assignment))
                                     : name_in(added) == name;
  });
  Attributes declared = record.declared.attributes;
  if (remove_attribute(declared, assignment) && std::ranges::count(record.removed, assignment) == 0) {
    record.removed.push_back(assignment);
  }
}

}  // namespace

void apply(AgentRecord& record, const AgentChange& change) {
  check_range(change.slots, "slots", most_slots);
  check_range(change.weight, "weight", most_weight);
  AgentRecord changed = record;
  if (change.slots) changed.slots = change.slots;
  if (change.weight) changed.weight = change.weight;
  changed.offline = change.offline.value_or(changed.offline);
  for (const std::string& assignment : change.remove) {
    Attributes current = profile_of(changed).attributes;
    if (!remove_attribute(current, assignment)) throw InputError(fmt::format("{} has no {}", record.name, assignment));
    remove(changed, assignment);
  }
  for (const std::string& assignment : change.set) remove(changed, name_in(assignment));
  for (const Strings* assignments : {&change.set, &change.add}) {
    for (const std::string& assignment : *assignments) {
      const std::string name = name_in(assignment);
      if (std::ranges::count(changed.added, assignment) == 0) changed.added.push_back(assignment);
      check_value(name, profile_of(changed).attributes);
    }
  }
  check_size(profile_of(changed).attributes);
  record = std::move(changed);
}

void apply(AgentRecord& record, Hello hello) {
  check_range(hello.slots, "slots", most_slots);
  check_range(hello.weight, "weight", most_weight);
  check_size(hello.attributes);
  if (!record.pool.empty()) hello.slots = record.declared.slots;
  if (hello.slots != record.declared.slots) record.slots.reset();
  if (hello.weight != record.declared.weight) record.weight.reset();
  record.declared = std::move(hello);
}

void apply(AgentRecord& record, const AgentPool& pool) {
  record.pool = pool.name;
  record.declared.slots = pool.slots;
  record.added.clear();
  record.removed.clear();
  for (const auto& [name, values] : pool.attributes) {
    // A bare name keeps the values that the agent finds, such as a program's version.
    (values.empty() ? record.added : record.removed).push_back(name);
    for (const std::string& value : values) record.added.push_back(describe_attribute(name, {value}));
  }
}

void validate_agent_name(const std::string& name) {
  const bool is_plain = printable_line(name) == name && name.find_first_of("/\\=<>!,") == std::string::npos;
  if (name.empty() || name.size() > longest_name || !is_plain || trim(name) != name) {
    throw InputError(fmt::format("\"{}\" cannot be an agent's name", name.substr(0, longest_name)),
                     fmt::format("use up to {} letters, digits, dots and dashes", longest_name));
  }
}

AgentProfile profile_of(const AgentRecord& record) {
  AgentProfile profile{record.name,
                       record.slots.value_or(record.declared.slots),
                       record.weight.value_or(record.declared.weight),
                       record.declared.attributes,
                       record.offline,
                       record.pool};
  for (const std::string& assignment : record.removed) remove_attribute(profile.attributes, assignment);
  for (const std::string& assignment : record.added) add_attribute(profile.attributes, assignment);
  // An absent agent may come back upgraded.
  if (record.present) mark_missing_features(profile.attributes, record.declared.features);
  profile.attributes["name"] = {record.name};
  return profile;
}

}  // namespace muster
