#include "controller/api/listening.h"

#include "controller/controller.h"
#include "platform/system.h"

namespace muster {

std::vector<net::Address> Listening::reachable_at() const {
  if (!advertised.empty()) return net::parse_addresses(advertised, address.port);
  const bool everywhere = address.host.empty() || address.host == "0.0.0.0" || address.host == "::";
  return {{everywhere ? platform::host_name() : address.host, address.port}};
}

void Listening::open(net::Loop& loop, const fs::path& data_folder, const net::ConnectionLimits& limits,
                     net::Admit admit) {
  if (address.host.empty()) address.host = "0.0.0.0";
  address.port = net::serve(loop, address, net::Authority(data_folder / authority_file), reachable_at().front().host,
                            limits, std::move(admit));
}

}  // namespace muster
