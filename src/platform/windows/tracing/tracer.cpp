#include "base/error.h"
#include "platform/tracing.h"

namespace muster::platform {

struct Tracer::Parts {};

Tracer::Tracer(std::function<void(const Access&)> /*see*/) { throw Error(why_tracing_is_impossible()); }
Tracer::~Tracer() = default;
NativeHandle Tracer::handle() const { return no_handle; }
bool Tracer::has_processes() const { return false; }

std::string why_tracing_is_impossible() { return "only Linux lets Muster see what a test reads"; }
std::uint64_t tag_of(int /*thread*/) { return 0; }
Strings sockets_on_port(int /*thread*/, std::uint16_t /*port*/) { return {}; }
bool gains_privileges(const fs::path& /*program*/) { return false; }
std::string interpreter_of(const fs::path& /*program*/) { return {}; }
StringMap machine_facts() { return {}; }

}  // namespace muster::platform
