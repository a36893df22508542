#include "load/engine/source_addresses.h"

#include <fmt/core.h>

#include "base/error.h"
#include "model/load/source_ranges.h"

namespace muster::load {
namespace {

constexpr Seconds address_lifetime_s = 120;

std::string text_of(std::uint32_t address) {
  return fmt::format("{}.{}.{}.{}", address >> 24U, (address >> 16U) & 255U, (address >> 8U) & 255U, address & 255U);
}

}  // namespace

SourceAddresses::SourceAddresses(const Assignment& assignment) : adapter_(assignment.ip_adapter) {
  if (!assignment.source_ports.empty()) {
    std::tie(ports_.first_port, ports_.last_port) = parse_source_ports(assignment.source_ports);
  }
  if (assignment.ip_range.empty()) return;
  const auto [first, last] = parse_ip_range(assignment.ip_range);
  first_ = first;
  count_ = std::uint64_t{last} - first + 1;
}

SourceAddresses::~SourceAddresses() {
  for (const std::uint32_t address : added_) {
    try {
      platform::remove_address(adapter_, address);
    } catch (const Error&) {
      continue;  // It lapses by itself.
    }
  }
}

platform::SocketSource SourceAddresses::next() {
  platform::SocketSource source = ports_;
  source.ipv4 = first_ + static_cast<std::uint32_t>(given_ % count_);
  if (given_++ >= count_ || platform::is_own_address(source.ipv4)) return source;
  const std::string missing = fmt::format("{} of its ip_range is not one of its addresses", text_of(source.ipv4));
  if (adapter_.empty()) throw Error(missing, "add the range to an adapter, or name one with --attr ip_adapter=NAME");
  try {
    platform::lend_address(adapter_, source.ipv4, address_lifetime_s);
  } catch (const Error& error) {
    throw Error(fmt::format("{}, and it {}", missing, error.what()),
                "add the range yourself, or give the agent CAP_NET_ADMIN");
  }
  added_.push_back(source.ipv4);
  return source;
}

void SourceAddresses::renew() {
  if (steady_now() < renewed_at_ + address_lifetime_s / 4) return;
  renewed_at_ = steady_now();
  for (const std::uint32_t address : added_) platform::lend_address(adapter_, address, address_lifetime_s);
}

}  // namespace muster::load
