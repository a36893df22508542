#include "reuse/observing/scope.h"

namespace muster::reuse {

Scope::Scope(Scopes& scopes, std::uint64_t tag, bool is_shared)
    : scopes_(scopes), tag_(tag), observation_(scopes.places_, scopes.sockets_, is_shared) {}

platform::Process Scope::start(const platform::Command& command) {
  // All this is looked at before the process is watched.
  if (const std::string& program = command.arguments.at(0); !contains(program, "/"))
    find_program(program, command.environment);
  note(platform::Act::examine, command.directory);
  note(platform::Act::read, command.input);

  platform::Command traced = command;
  const std::scoped_lock lock(mutex_);
  for (const std::string& path : expected_in_directory_) note(platform::Act::examine, command.directory / path);
  if (!tracer_) {
    tracer_ =
        std::make_unique<platform::Tracer>([this](const platform::Access& access) { scopes_.dispatch(*this, access); });
  }
  traced.tracer = tracer_->handle();
  ++processes_started_;
  return scopes_.launcher_.start(traced);
}

platform::Listener Scope::listen() {
  platform::Listener listener = scopes_.launcher_.listen();
  scopes_.sockets_.add(port_name(listener.port()));
  return listener;
}

std::optional<fs::path> Scope::find_program(const std::string& name, const StringMap& environment) {
  std::optional<fs::path> found = scopes_.launcher_.find_program(name, environment);
  const auto path = environment.find("PATH");
  for (const std::string& folder : path != environment.end() ? split(path->second, ':') : Strings()) {
    note(platform::Act::examine, fs::absolute(fs::path(folder) / name));
    if (found == path_outside(fs::path(folder) / name)) break;
  }
  return found;
}

std::string Scope::paths_inside(std::string text) const { return scopes_.launcher_.paths_inside(std::move(text)); }

fs::path Scope::path_outside(const fs::path& path) const { return scopes_.launcher_.path_outside(path); }

void Scope::note(platform::Act act, const fs::path& path) {
  if (path.is_absolute()) observation_.see({act, paths_inside(path.string())});
}

void Scope::note_names(const fs::path& folder, const std::string& pattern) {
  observation_.see({platform::Act::remark, "seek " + pattern + ' ' + paths_inside(folder.string())});
}

void Scope::expect_in_directory(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  expected_in_directory_.push_back(path);
}

bool Scope::rest() {
  const std::scoped_lock lock(mutex_);
  if (tracer_ && !tracer_->has_processes()) tracer_.reset();
  return !tracer_;
}

Scopes::Scopes(Launcher& launcher, const Places& places, bool has_tags)
    : launcher_(launcher),
      places_(places),
      has_tags_(has_tags),
      first_(&scopes_.emplace_back(*this, 0, true)),
      listing_(&add()) {}

// A tracer may still be telling another scope of something.
Scopes::~Scopes() {
  for (Scope& scope : scopes_) scope.tracer_.reset();
}

Scope& Scopes::add() {
  const std::scoped_lock lock(mutex_);
  return scopes_.emplace_back(*this, scopes_.size(), false);
}

void Scopes::dispatch(Scope& starter, const platform::Access& access) {
  Scope* scope = &starter;
  if (const std::uint64_t tag = has_tags_ && access.thread != 0 ? platform::tag_of(access.thread) : 0; tag != 0) {
    const std::scoped_lock lock(mutex_);
    if (tag < scopes_.size()) scope = &scopes_[tag];
  }
  scope->observation().see(access);
}

}  // namespace muster::reuse
