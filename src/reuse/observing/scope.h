#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "reuse/observing/observation.h"
#include "runners/launcher.h"

namespace muster::reuse {

class Scopes;

/// Starts processes whose accesses all go into one observation, but for those that take another scope's tag.
class Scope final : public Launcher {
 public:
  Scope(Scopes& scopes, std::uint64_t tag, bool is_shared);

  platform::Process start(const platform::Command& command) override;
  platform::Listener listen() override;
  std::optional<fs::path> find_program(const std::string& name, const StringMap& environment) override;
  std::string paths_inside(std::string text) const override;
  fs::path path_outside(const fs::path& path) const override;

  /// For what a runner reads itself. `path` is as the agent has it.
  void note(platform::Act act, const fs::path& path);
  void note_names(const fs::path& folder, const std::string& pattern);

  /// A path that a runner looks for in the folder of each process that it starts.
  void expect_in_directory(const std::string& path);

  std::uint64_t tag() const { return tag_; }
  std::size_t processes_started() const { return processes_started_; }
  Observation& observation() { return observation_; }

  /// Frees the tracer, unless some process still needs it. Says whether it did.
  bool rest();

 private:
  friend class Scopes;

  Scopes& scopes_;
  const std::uint64_t tag_;
  Observation observation_;
  std::atomic<std::size_t> processes_started_ = 0;

  std::mutex mutex_;  ///< Guards the rest.
  Strings expected_in_directory_;
  std::unique_ptr<platform::Tracer> tracer_;
};

/// The scopes of one suite. Every process that they started must end before this does. Any thread may use it.
class Scopes {
 public:
  /// With `has_tags`, one process may serve several scopes through its forks.
  Scopes(Launcher& launcher, const Places& places, bool has_tags);
  Scopes(const Scopes&) = delete;
  Scopes& operator=(const Scopes&) = delete;
  ~Scopes();

  /// Starts what lists the tests.
  Scope& first() { return *first_; }

  /// What a process of the first scope takes in for the listing alone.
  Scope& listing() { return *listing_; }

  Scope& add();

 private:
  friend class Scope;

  void dispatch(Scope& starter, const platform::Access& access);

  Launcher& launcher_;
  const Places& places_;
  const bool has_tags_;
  KnownSockets sockets_;
  std::mutex mutex_;
  std::deque<Scope> scopes_;  ///< A tag is a position here, and the first has none.
  Scope* first_;
  Scope* listing_;
};

}  // namespace muster::reuse
