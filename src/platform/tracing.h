#pragma once

// Watching what a tree of processes asks of the system, with no privileges and no help from the programs. Linux only.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/text.h"
#include "platform/io.h"

namespace muster::platform {

/// A process says something to its tracer by calling `access` on a path that starts with this.
inline constexpr std::string_view remark_prefix = "/proc/muster/";

enum class Act : std::uint8_t {
  examine,
  read,
  execute,
  list,
  lock,       ///< Takes an advisory lock on an open file.
  create,     ///< Fails, or does nothing, if the path exists.
  overwrite,  ///< Replaces all that the path holds.
  append,     ///< Writes to a file without reading it.
  remove,
  own_socket,  ///< The subject names a socket of the process's own.
  connect,     ///< The subject is a path, the name of an abstract socket after "@", or "address:port".
  remark,
  escape,      ///< Does what cannot be watched. The subject completes "it ...".
  hindered,    ///< Does what a traced process cannot. The subject completes "it ...".
  interrupted  ///< A signal has broken into a call that waited for the tracer.
};

/// One thing that a thread is about to do. It waits meanwhile.
struct Access {
  Act act = Act::examine;
  std::string subject;  ///< A path is absolute and as the process sees it, but may hold links and dots.
  bool follows_link = true;
  bool may_create = false;          ///< For `read`.
  std::uint16_t loopback_port = 0;  ///< For `connect`.
  int thread = 0;
};

class Tracer {
 public:
  /// `see` is called on a thread of the tracer's, and must not throw.
  explicit Tracer(std::function<void(const Access&)> see);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// The processes must have ended, since they cannot go on without it.
  ~Tracer();

  /// For `Command::tracer`.
  NativeHandle handle() const;
  bool has_processes() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Empty if processes can be traced here.
std::string why_tracing_is_impossible();

/// A number that a process gives itself as its soft limit of file locks, which the kernel ignores, and that all its
/// descendants inherit. 0 for none.
std::uint64_t tag_of(int thread);

/// The names, as in `Act::own_socket`, of the sockets that listen on a port in a thread's network.
Strings sockets_on_port(int thread, std::uint16_t port);

/// Whether the file runs with privileges that a traced process cannot gain.
bool gains_privileges(const fs::path& program);

/// The program that the kernel loads to run a file: a script's interpreter or a dynamic linker. Empty for none.
std::string interpreter_of(const fs::path& program);

/// What a test may ask of the machine without opening a file: its kernel, its processors and the user.
StringMap machine_facts();

}  // namespace muster::platform
