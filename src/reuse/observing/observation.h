#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "platform/files.h"
#include "platform/tracing.h"
#include "reuse/observing/routines.h"
#include "reuse/places.h"

namespace muster::reuse {

/// What some processes did with one path.
struct Sighting {
  std::optional<platform::FileStamp> stamp;  ///< When they first came to it. Nothing if it was absent.
  std::string link_target;
  bool is_examined = false;
  bool is_read = false;
  bool is_loaded = false;  ///< As code, by a runtime that reports which functions are called.
  bool is_locked = false;
  bool is_appended = false;
  bool is_made = false;            ///< Whatever is at or below it now is their own work.
  bool was_missed = false;         ///< They looked for it, or for something below it, before they made that.
  bool is_made_if_absent = false;  ///< As by `mkdir`, which would have left an earlier one as it was.

  Strings names;                   ///< Those that a folder held, if there are any patterns.
  std::set<std::string> patterns;  ///< Which of those mattered.
  std::set<std::uint32_t> called_lines;
};

/// The sockets that count as a unit's own, though it did not make them. Any thread may use it.
class KnownSockets {
 public:
  void add(const std::string& name);
  bool has(const std::string& name) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> names_;
};

/// All that is known of what some processes took in.
struct Findings {
  /// Whether the path, or a folder above it, is their own work.
  bool has_made(const std::string& path) const;

  std::unordered_map<std::string, Sighting> paths;
  std::string obstacle;             ///< Why it cannot be reused. Completes "it ...".
  std::string hindrance;            ///< Why it may behave otherwise for being watched. Completes "it ...".
  std::set<std::string> strangers;  ///< The addresses that they dialled, and that they do not own.
  bool was_interrupted = false;
  std::size_t programs = 0;

  // From a runtime's remarks:
  bool has_all_calls = false;
  bool reads_docstrings = false;
  bool reads_bytecode = false;
  bool serves_units = false;  ///< Tests ran in a process that had only been expected to list them.
};

/// Follows the accesses of some processes through links to the real paths, and notes what becomes of each. Any thread
/// may use it.
class Observation {
 public:
  Observation(const Places& places, KnownSockets& shared_sockets, bool shares_sockets)
      : places_(places), shared_sockets_(shared_sockets), shares_sockets_(shares_sockets) {}

  void see(const platform::Access& access) noexcept;

  std::string hindrance() const;
  bool was_interrupted() const;

  void visit_paths(const std::function<void(const std::string&, const Sighting&)>& visit) const;

  /// Only once the processes have ended.
  const Findings& findings() const { return findings_; }

 private:
  struct Reached {
    std::string path;
    Sighting* sighting = nullptr;  ///< Null if it can be no input.
  };

  Reached resolve(const std::string& path, bool follows_link);
  Sighting first_sight_of(const std::string& path) const;
  void see_path(const platform::Access& access);
  void see_own_path(const platform::Access& access, const std::string& path);
  void see_reading(const platform::Access& access, const std::string& path, Sighting& sighting);
  void see_writing(platform::Act act, const std::string& path, Sighting& sighting);
  void see_program(const std::string& path, int depth);
  void see_listing(const std::string& folder, Sighting& sighting, const std::string& pattern);
  void see_bytecode(const std::string& path, int thread);
  void see_connection(const platform::Access& access);
  void see_remark(const platform::Access& access);
  void object(std::string obstacle);

  const Places& places_;
  KnownSockets& shared_sockets_;
  const bool shares_sockets_;

  mutable std::mutex mutex_;
  Findings findings_;
  ExtensionSearch extension_search_;
  std::set<std::string> sockets_;
  std::map<int, std::string> loading_;  ///< The source that each thread is loading.
  std::set<int> searching_;             ///< The threads that will say which names of a listing matter.
  bool is_surveying_ = false;           ///< A framework is finding its test files again, as their listing did.
};

/// The names in a folder that can be inputs, sorted. A last character gives the kind of each.
Strings names_in(const std::string& folder, const Places& places);

/// How `KnownSockets` names a port on which Muster listens.
std::string port_name(std::uint16_t port);

}  // namespace muster::reuse
