// Every message that crosses the network, and the checks that a controller makes of it.
// Sources: protocol/codec model/plan/plan model/plan/features model/load/plan model/plan/filter model/plan/attributes

#include "protocol/wire.h"

#include "fuzz.h"
#include "protocol/codec.h"
#include "protocol/content.h"

namespace muster {
namespace {

template <class... Messages>
void check_round_trips(std::string_view input) {
  const auto check = [&]<class Message>() {
    std::string canonical;
    unless_refused([&] { canonical = encode(decode<Message>(input)); });
    bool stable = canonical.empty();
    unless_refused([&] { stable |= encode(decode<Message>(canonical)) == canonical; });
    require(stable);
  };
  (check.template operator()<Messages>(), ...);
}

}  // namespace

void fuzz(std::string_view input) {
  check_round_trips<AgentMessage, ControllerMessage, SubmitRequest, SubmitReply, RunPage, EventBatch, Manifest, Pack,
                    BlobQuery>(input);
  validate(decode<Plan>(input));
}

}  // namespace muster
