#include "protocol/versions.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster {
namespace {

std::string describe_range(ProtocolRange range) {
  return range.oldest == range.newest ? fmt::format("protocol {}", range.newest)
                                      : fmt::format("protocols {} to {}", range.oldest, range.newest);
}

}  // namespace

std::string protocol_query() {
  return fmt::format("protocol={}&oldest_protocol={}", own_protocols.newest, own_protocols.oldest);
}

std::optional<std::string> protocol_mismatch(ProtocolRange caller, ProtocolRange controller) {
  if (std::max(caller.oldest, controller.oldest) <= std::min(caller.newest, controller.newest)) return std::nullopt;
  return fmt::format("this Muster speaks {} and the controller {}, so upgrade {}", describe_range(caller),
                     describe_range(controller),
                     caller.newest < controller.oldest ? "Muster on this machine" : "the controller");
}

std::vector<Report> reports_of_skipped_message(RunId run, const std::string& reason) {
  return {ProblemSeen{run, {.severity = Severity::incomplete, .message = reason}}, LoadNews{run, {.failure = reason}}};
}

}  // namespace muster
