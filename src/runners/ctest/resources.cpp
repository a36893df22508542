#include "runners/ctest/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <span>

namespace muster::ctest {
namespace {

using Need = ResourceGrant::Need;

/// Slots, by type and id.
using Devices = std::map<std::pair<std::string, std::string>, std::int64_t>;

// Slots that are free but spread over devices make a test wait here, which is rare.
constexpr Seconds retry_pause_s = 0.02;

struct InUse {
  std::mutex mutex;
  Devices devices;
};

InUse& in_use() {
  static InUse all;
  return all;
}

std::uint32_t slots_in(const Strings& fields) {
  return static_cast<std::uint32_t>(parse_number(fields.back()).value_or(0));
}

std::vector<Need> needs_of(const Entry& entry) {
  std::vector<Need> needs;
  const Strings& groups = entry.list("RESOURCE_GROUPS");
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const std::string& need : split(groups[group], ',')) {
      const Strings fields = split(need, ':');
      needs.push_back({group, fields.front(), slots_in(fields)});
    }
  }
  return needs;
}

Devices devices_of(const Entry& entry) {
  Devices devices;
  for (const std::string& device : entry.list(resources_property)) {
    const Strings fields = split(device, ':');
    devices[{fields.front(), fields.at(1)}] = slots_in(fields);
  }
  return devices;
}

/// Gives each need a device, trying the emptiest first and going back on a choice that leaves no room for the rest.
bool fit(std::span<Need> needs, Devices& free) {
  if (needs.empty()) return true;
  Need& need = needs.front();
  // Devices with as much room as each other are interchangeable.
  std::map<std::int64_t, std::string, std::greater<>> choices;
  for (const auto& [device, slots] : free) {
    if (device.first == need.type && slots >= need.slots) choices.emplace(slots, device.second);
  }
  for (const auto& [slots, id] : choices) {
    need.id = id;
    free[{need.type, id}] -= need.slots;
    if (fit(needs.subspan(1), free)) return true;
    free[{need.type, id}] += need.slots;
  }
  return false;
}

}  // namespace

std::vector<Lock> resource_locks(const Entry& entry) {
  std::map<std::string, Lock> by_type;
  for (const Need& need : needs_of(entry)) {
    by_type.try_emplace(need.type, Lock{"CTest " + need.type, LockScope::agent, 0, 0}).first->second.amount +=
        need.slots;
  }
  for (const auto& [device, slots] : devices_of(entry)) {
    if (by_type.contains(device.first)) by_type[device.first].capacity += static_cast<std::uint32_t>(slots);
  }
  std::vector<Lock> locks;
  for (const auto& [type, lock] : by_type) {
    // A test that asks for too much must reach a host, which fails it.
    if (lock.amount > 0 && lock.amount <= lock.capacity) locks.push_back(lock);
  }
  return locks;
}

ResourceGrant::ResourceGrant(const Entry& entry, Batch& batch, std::size_t index) : needs_(needs_of(entry)) {
  const Devices all = devices_of(entry);
  if (Devices free = all; !fit(needs_, free)) {
    throw Error("the resource file has too little for its RESOURCE_GROUPS " + join(entry.list("RESOURCE_GROUPS"), ";"));
  }
  do {
    batch.ended(index);  // Waiting for a turn is no hang.
    const std::scoped_lock lock(in_use().mutex);
    Devices free = all;
    for (auto& [device, slots] : free) slots -= in_use().devices[device];
    granted_ = fit(needs_, free);
    if (!granted_) continue;
    for (const Need& need : needs_) in_use().devices[{need.type, need.id}] += need.slots;
  } while (!granted_ && batch.wait({}, retry_pause_s));
}

ResourceGrant::~ResourceGrant() {
  if (!granted_) return;
  const std::scoped_lock lock(in_use().mutex);
  for (const Need& need : needs_) in_use().devices[{need.type, need.id}] -= need.slots;
}

void ResourceGrant::describe_in(StringMap& environment) const {
  environment.erase("CTEST_RESOURCE_GROUP_COUNT");
  if (needs_.empty()) return;
  std::map<std::string, std::map<std::string, Strings>> groups;
  for (const Need& need : needs_) {
    groups[fmt::format("CTEST_RESOURCE_GROUP_{}", need.group)][need.type].push_back(
        fmt::format("id:{},slots:{}", need.id, need.slots));
  }
  environment["CTEST_RESOURCE_GROUP_COUNT"] = std::to_string(groups.size());
  for (const auto& [variable, by_type] : groups) {
    Strings types;
    for (const auto& [type, devices] : by_type) {
      types.push_back(type);
      environment[variable + "_" + upper(type)] = join(devices, ";");
    }
    environment[variable] = join(types, ",");
  }
}

}  // namespace muster::ctest
