#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "platform/posix/errors.h"
#include "platform/sockets.h"

namespace muster::platform {
namespace {

struct AddressRequest {
  nlmsghdr header;
  ifaddrmsg address;
  rtattr local_header;
  std::uint32_t local;
  rtattr lifetime_header;
  ifa_cacheinfo lifetime;
};

struct Acknowledgement {
  nlmsghdr header;
  nlmsgerr result;
};

void change_address(std::uint16_t type, std::uint16_t flags, const std::string& adapter, std::uint32_t ipv4,
                    std::uint32_t lifetime_s) {
  const std::string action = "change the addresses of the adapter " + adapter;
  const unsigned index = if_nametoindex(adapter.c_str());
  if (index == 0) fail(action);
  const AddressRequest request{
      .header = {sizeof(AddressRequest), type, static_cast<std::uint16_t>(NLM_F_REQUEST | NLM_F_ACK | flags)},
      .address = {.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = index},
      .local_header = {RTA_LENGTH(sizeof ipv4), IFA_LOCAL},
      .local = htonl(ipv4),
      .lifetime_header = {RTA_LENGTH(sizeof(ifa_cacheinfo)), IFA_CACHEINFO},
      .lifetime = {lifetime_s, lifetime_s}};
  const Handle kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  Acknowledgement reply{};
  if (!kernel || send(kernel.get(), &request, sizeof request, 0) < 0 ||
      recv(kernel.get(), &reply, sizeof reply, 0) < 0) {
    fail(action);
  }
  if (reply.result.error != 0) fail(action, -reply.result.error);
}

}  // namespace

void lend_address(const std::string& adapter, std::uint32_t ipv4, Seconds lifetime) {
  change_address(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, adapter, ipv4, static_cast<std::uint32_t>(lifetime));
}

void remove_address(const std::string& adapter, std::uint32_t ipv4) {
  change_address(RTM_DELADDR, 0, adapter, ipv4, 0);
}

}  // namespace muster::platform
