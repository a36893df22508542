#include "collectors/collection.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/collector_settings.h"
#include "platform/conventions.h"
#include "platform/files.h"

namespace muster::collectors {
namespace {

Factory& only_on_linux(Factory& factory) {
  if (platform::is_windows) throw Error("it does not work on Windows");
  return factory;
}

Factory& factory_for(const std::string& name) {
  switch (collector_kind(name)) {
    case CollectorKind::system_info:
      return system_info;
    case CollectorKind::counters:
      return counters;
    case CollectorKind::system_log:
      return system_log;
    case CollectorKind::log:
      return log_files;
    case CollectorKind::stacks:
      return only_on_linux(stacks);
    case CollectorKind::screenshot:
      return only_on_linux(screenshot);
    case CollectorKind::video:
      return only_on_linux(video);
    case CollectorKind::coverage:
      return coverage;
    case CollectorKind::command:
      break;
  }
  return command;
}

void add_files(const fs::path& folder, std::vector<CollectedFile>& files) {
  if (!fs::is_directory(folder)) return;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (fs::is_regular_file(entry.symlink_status())) files.push_back({entry, entry.path().lexically_relative(folder)});
  }
}

}  // namespace

template <class Step>
void Collection::Member::attempt(Step step) {
  try {
    step();
  } catch (const std::exception& error) {
    if (has_failed.exchange(true)) return;
    const auto* advised = dynamic_cast<const Error*>(&error);
    const std::string hint = advised != nullptr && !advised->hint().empty() ? "\nhint: " + advised->hint() : "";
    note(fmt::format("the collector {} failed: {}{}", kind, error.what(), hint));
  }
}

Collection::Collection(const std::vector<CollectorSettings>& settings, MachineUse use, RunInfo run_info, Note note)
    : run_info_(std::move(run_info)), note_(std::move(note)) {
  for (const CollectorSettings& each : settings) {
    Member& member = members_.emplace_back(each.kind, false, false, note_);
    member.attempt([&] {
      check_collector(each, use);  // The client may be newer than this agent.
      member.per_test = is_per_test(each, use);
      member.kept_always = is_kept_always(each, use);
      member.collector = factory_for(each.kind)(each, run_info_);
    });
    if (!member.collector) members_.pop_back();
  }
}

bool Collection::has_any_per_test() const { return std::ranges::any_of(members_, &Member::per_test); }

bool Collection::needs_tests_singly() const {
  return std::ranges::any_of(
      members_, [](const Member& member) { return member.per_test && member.collector->must_be_on_time(); });
}

void Collection::prepare_host(StringMap& environment, const fs::path& scratch) {
  for (Member& member : members_) member.attempt([&] { member.collector->prepare_host(environment, scratch); });
}

Collection::Take Collection::begin(const HostContext& host_context, bool per_test) {
  Take take;
  for (Member& member : members_) {
    if (member.per_test != per_test) continue;
    const fs::path folder = run_info_.host_context.scratch / std::to_string(++tracks_);
    member.attempt([&] { take.tracks_.push_back({member, folder, member.collector->begin(host_context, folder)}); });
  }
  return take;
}

void Collection::Take::before_kill() {
  for (Track& track : tracks_) track.member.attempt([&] { track.recording->before_kill(); });
}

std::vector<CollectedFile> Collection::Take::end(const Ending& ending) {
  std::vector<CollectedFile> files;
  for (Track& track : std::exchange(tracks_, {})) {
    const bool keep = track.member.kept_always || is_failure(ending.outcome);
    track.member.attempt([&] { track.recording->end(ending, keep); });
    track.recording.reset();
    if (keep) {
      track.member.attempt([&] { add_files(track.folder, files); });
    } else {
      platform::remove_tree(track.folder);
    }
  }
  return files;
}

}  // namespace muster::collectors
