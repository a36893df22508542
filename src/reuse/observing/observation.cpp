#include "reuse/observing/observation.h"

#include <fmt/format.h>

#include <algorithm>

#include "reuse/observing/written_files.h"

namespace muster::reuse {
namespace {

using platform::Access;
using platform::Act;
using platform::FileKind;

constexpr int most_links = 40;
constexpr int most_interpreters = 5;

bool is_kind(const Sighting& sighting, FileKind kind) { return sighting.stamp && sighting.stamp->kind == kind; }

bool holds_coverage(std::string_view path) {
  const std::string_view name = last_name(path);
  return name.ends_with(".gcda") || name.ends_with(".profraw") || name == ".coverage" || name.starts_with(".coverage.");
}

std::pair<std::string, std::string> cut_at_space(const std::string& text) {
  const std::size_t space = text.find(' ');
  return {text.substr(0, space), space == std::string::npos ? "" : text.substr(space + 1)};
}

}  // namespace

void KnownSockets::add(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  names_.insert(name);
}

bool KnownSockets::has(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return names_.contains(name);
}

std::string port_name(std::uint16_t port) { return fmt::format("port {}", port); }

bool Findings::has_made(const std::string& path) const {
  for (std::string place = path; place != "/"; place = parent_of(place)) {
    if (const auto found = paths.find(place); found != paths.end() && found->second.is_made) return true;
  }
  return false;
}

Strings names_in(const std::string& folder, const Places& places) {
  Strings names;
  std::error_code unreadable;
  for (fs::directory_iterator entry(places.outside(folder), unreadable);
       !unreadable && entry != fs::directory_iterator(); entry.increment(unreadable)) {
    const std::string name = entry->path().filename().string();
    std::error_code gone;
    if (places.is_exempt(fmt::format("{}/{}", folder == "/" ? "" : folder, name))) continue;
    names.push_back(entry->is_symlink(gone) ? name + '@' : entry->is_directory(gone) ? name + '/' : name + ' ');
  }
  std::ranges::sort(names);
  return names;
}

void Observation::see(const Access& access) noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    if (is_routine_of_chromium(access, places_) || extension_search_.passes_over(access, places_)) return;
    switch (access.act) {
      case Act::own_socket:
        sockets_.insert(access.subject);
        if (shares_sockets_) shared_sockets_.add(access.subject);
        return;
      case Act::connect:
        return see_connection(access);
      case Act::remark:
        return see_remark(access);
      case Act::hindered:
        findings_.hindrance = access.subject;
        [[fallthrough]];
      case Act::escape:
        return object(access.subject);
      case Act::interrupted:
        findings_.was_interrupted = true;
        return;
      case Act::execute:
        return see_program(access.subject, 0);
      default:
        return see_path(access);
    }
  } catch (const std::exception& error) {
    object(fmt::format("could not be watched ({})", error.what()));
  }
}

std::string Observation::hindrance() const {
  const std::scoped_lock lock(mutex_);
  return findings_.hindrance;
}

bool Observation::was_interrupted() const {
  const std::scoped_lock lock(mutex_);
  return findings_.was_interrupted;
}

void Observation::visit_paths(const std::function<void(const std::string&, const Sighting&)>& visit) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, sighting] : findings_.paths) visit(path, sighting);
}

void Observation::object(std::string obstacle) {
  if (findings_.obstacle.empty()) findings_.obstacle = std::move(obstacle);
}

Sighting Observation::first_sight_of(const std::string& path) const {
  const std::string outside = places_.outside(path);
  Sighting sighting{platform::stamp_of(outside)};
  std::error_code gone;
  if (is_kind(sighting, FileKind::link)) sighting.link_target = fs::read_symlink(outside, gone).string();
  return sighting;
}

Observation::Reached Observation::resolve(const std::string& path, bool follows_link) {
  std::string rest = path;
  std::string current;
  std::size_t own_from = std::string::npos;  // The length of the part of `current` below which nothing is an input.
  Sighting* last = nullptr;
  int links = 0;
  for (std::size_t at = 0; (at = rest.find_first_not_of('/', at)) != std::string::npos;) {
    const std::size_t end = std::min(rest.find('/', at), rest.size());
    const std::string_view name = std::string_view(rest).substr(at, end - at);
    at = end;
    if (name == ".") continue;
    if (name == "..") {
      current.erase(std::min(current.rfind('/'), current.size()));
      if (current.size() < own_from) own_from = std::string::npos;
      last = own_from == std::string::npos && !current.empty() ? &findings_.paths.at(current) : nullptr;
      continue;
    }
    current.append("/").append(name);
    if (current == "/proc" || current == "/sys") return {current};

    last = nullptr;
    if (own_from == std::string::npos) {
      auto found = findings_.paths.find(current);
      if (found == findings_.paths.end() && !places_.is_exempt(current))
        found = findings_.paths.emplace(current, first_sight_of(current)).first;
      if (found == findings_.paths.end() || found->second.is_made) {
        own_from = current.size();
      } else {
        last = &found->second;
      }
    }
    const Sighting own = last != nullptr ? Sighting() : first_sight_of(current);
    const Sighting& step = last != nullptr ? *last : own;
    const bool is_final = end == rest.size();
    if (is_kind(step, FileKind::link) && (follows_link || !is_final) && ++links <= most_links) {
      if (last != nullptr) last->is_examined = true;
      // The walk starts again, since the target may lie anywhere.
      rest = (step.link_target.starts_with('/') ? "" : parent_of(current) + '/') + step.link_target + rest.substr(end);
      at = 0;
      current.clear();
      own_from = std::string::npos;
      last = nullptr;
    } else if (!is_kind(step, FileKind::folder) && rest.find_first_not_of('/', end) != std::string::npos) {
      if (last != nullptr) last->is_examined = true;
      return {current};
    }
  }
  if (!current.empty()) return {std::move(current), last};
  return {"/", &findings_.paths.try_emplace("/", first_sight_of("/")).first->second};
}

void Observation::see_path(const Access& access) {
  if (is_surveying_ && (access.act == Act::examine || access.act == Act::list)) return;
  const auto [path, sighting] = resolve(access.subject, access.follows_link);
  if (sighting == nullptr) {
    see_own_path(access, path);
  } else if (access.act == Act::examine) {
    sighting->is_examined = true;
  } else if (access.act == Act::lock) {
    sighting->is_locked = true;
  } else if (access.act == Act::list) {
    if (searching_.contains(access.thread)) return;
    Strings patterns = extension_search_.names_sought(path, access.thread);
    if (patterns.empty()) patterns = names_sought(access, places_);
    for (const std::string& pattern : patterns) see_listing(path, *sighting, pattern);
  } else if (access.act == Act::read && (sighting->stamp || !access.may_create)) {
    see_reading(access, path, *sighting);
  } else {
    see_writing(access.act, path, *sighting);
  }
}

void Observation::see_own_path(const Access& access, const std::string& path) {
  if (access.act == Act::read && path.ends_with(".pyc")) return see_bytecode(path, access.thread);
  const bool is_listing = access.act == Act::list;
  if ((access.act != Act::read && access.act != Act::examine && !is_listing) || !places_.is_in_project(path)) return;
  for (std::string place = path; place != "/"; place = parent_of(place)) {
    const auto found = findings_.paths.find(place);
    if (found == findings_.paths.end()) continue;
    Sighting& made = found->second;
    if (!made.is_made || made.was_missed) return;
    // Had it been there already, the test would have found its old content.
    const bool is_itself = place == path;
    std::error_code gone;
    const bool reads_it = is_itself && access.act == Act::read && fs::is_regular_file(places_.outside(path), gone);
    made.was_missed = (made.is_made_if_absent && (is_listing || reads_it)) ||
                      (!is_itself && !platform::stamp_of(places_.outside(path)));
    return;
  }
}

void Observation::see_reading(const Access& access, const std::string& path, Sighting& sighting) {
  extension_search_.see_reading(path, access.thread);
  const auto loading = loading_.find(access.thread);
  (loading != loading_.end() && loading->second == path ? sighting.is_loaded : sighting.is_read) = true;
  if (is_kind(sighting, FileKind::other)) object("uses the device or pipe " + path);
  if (sighting.is_appended) object(fmt::format("adds to {}, and reads it", shown(places_.name_of(path))));
  if (access.may_create && holds_coverage(path)) object("measures coverage");
}

void Observation::see_writing(Act act, const std::string& path, Sighting& sighting) {
  const bool exists = sighting.stamp.has_value();
  if (act == (exists ? Act::create : Act::remove)) {
    sighting.is_examined = true;
    return;
  }
  if (holds_coverage(path)) object("measures coverage");
  if (is_kind(sighting, FileKind::other)) object("uses the device or pipe " + path);
  if (places_.is_in_project(path)) note_written_by_a_test(path);
  // Writing fails without the folder.
  if (const auto folder = findings_.paths.find(parent_of(path)); folder != findings_.paths.end())
    folder->second.is_examined = true;
  if (exists && act == Act::append) {
    sighting.is_appended = true;
    return;
  }
  std::error_code unreadable;
  if (is_kind(sighting, FileKind::folder) && !fs::is_empty(places_.outside(path), unreadable)) {
    // A move reads it first. A removal only fails, and Node.js tries one before it empties a folder.
    if (act != Act::remove || sighting.is_read)
      return object(fmt::format("moves or replaces the folder {}", shown(places_.name_of(path))));
    sighting.is_examined = true;
    return see_listing(path, sighting, "*");
  }
  // A test that makes a snapshot or a cache only when there is none will read what it finds there next time.
  sighting.was_missed =
      !exists && places_.is_in_project(path) && (sighting.is_examined || sighting.is_read || act == Act::read);
  sighting.is_made_if_absent = act == Act::create;
  sighting.is_examined |= act == Act::remove;
  sighting.is_made = true;
}

void Observation::see_program(const std::string& path, int depth) {
  const auto [real, sighting] = resolve(path, true);
  if (sighting != nullptr) sighting->is_read = true;
  const std::string outside = places_.outside(real);
  if (!platform::is_executable(outside)) return;
  if (depth == 0) ++findings_.programs;
  if (platform::gains_privileges(outside)) {
    findings_.hindrance = fmt::format("runs {}, which gains privileges", real);
    object(findings_.hindrance);
  }
  const std::string interpreter = platform::interpreter_of(outside);
  if (interpreter.empty()) return;
  if (!interpreter.starts_with('/') || depth > most_interpreters)
    return object("runs a script with an unusual first line");
  see_program(interpreter, depth + 1);
}

void Observation::see_listing(const std::string& folder, Sighting& sighting, const std::string& pattern) {
  if (sighting.patterns.empty()) {
    sighting.names = names_in(folder, places_);
    std::erase_if(sighting.names, [&](const std::string& name) {
      const auto found = findings_.paths.find(fmt::format("{}/{}", folder, name.substr(0, name.size() - 1)));
      return found != findings_.paths.end() && found->second.is_made && !found->second.stamp;
    });
  }
  sighting.patterns.insert(pattern);
}

/// Python never opens a source whose bytecode is fresh.
void Observation::see_bytecode(const std::string& path, int thread) {
  const std::string folder = parent_of(path);
  if (last_name(folder) != "__pycache__") return;
  const std::string_view name = last_name(path);
  const std::string source = fmt::format("{}/{}.py", parent_of(folder), name.substr(0, name.find('.')));
  see_path({.act = Act::read, .subject = source, .thread = thread});
}

void Observation::see_connection(const Access& access) {
  const auto is_own = [&](const std::string& name) { return sockets_.contains(name) || shared_sockets_.has(name); };
  bool is_stranger = true;
  if (access.subject.starts_with('/')) {
    Sighting* sighting = resolve(access.subject, true).sighting;
    if (sighting != nullptr) sighting->is_examined = true;
    is_stranger = sighting != nullptr && sighting->stamp;
  } else if (access.loopback_port == 0) {
    is_stranger = !is_own(access.subject);
  } else if (is_own(port_name(access.loopback_port))) {
    is_stranger = false;
  } else {
    const Strings listeners = platform::sockets_on_port(access.thread, access.loopback_port);
    if (listeners.empty()) {
      // A test may keep dialling until its own server is up.
      findings_.strangers.insert(access.subject);
      return;
    }
    is_stranger = !std::ranges::all_of(listeners, is_own);
    const std::string ending = fmt::format(":{}", access.loopback_port);
    std::erase_if(findings_.strangers, [&](const std::string& address) { return address.ends_with(ending); });
  }
  if (is_stranger) object(fmt::format("connects to {}, which it did not start", access.subject));
}

/// The shims' `reuse/remarks.py` and `agent.cjs` say what each means.
void Observation::see_remark(const Access& access) {
  const auto [kind, detail] = cut_at_space(access.subject);
  if (kind == "call" || kind == "seek") {
    const auto [what, where] = cut_at_space(detail);
    const auto [path, sighting] = resolve(where, true);
    if (sighting == nullptr) return;
    if (kind == "seek") return see_listing(path, *sighting, what);
    sighting->called_lines.insert(static_cast<std::uint32_t>(parse_number(what).value_or(0)));
  } else if (kind == "load") {
    const auto [path, sighting] = resolve(detail, true);
    loading_[access.thread] = path;
    if (sighting != nullptr) sighting->is_loaded = true;
  } else if (kind == "search") {
    searching_.insert(access.thread);
  } else if (kind == "done") {
    loading_.erase(access.thread);
    searching_.erase(access.thread);
  } else if (kind == "survey" || kind == "surveyed") {
    is_surveying_ = kind == "survey";
  } else if (kind == "obstacle") {
    object(detail);
  }
  findings_.has_all_calls |= kind == "complete";
  findings_.reads_docstrings |= kind == "docstrings";
  findings_.reads_bytecode |= kind == "bytecode";
  findings_.serves_units |= kind == "serves";
}

}  // namespace muster::reuse
