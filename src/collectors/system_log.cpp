#include <fmt/core.h>

#include "collectors/collector.h"
#include "platform/conventions.h"
#include "platform/inspection.h"

namespace muster::collectors {
namespace {

/// An agent hears of a test's start a little late, and a line too many is better than one too few.
constexpr Seconds lead_s = 0.05;

class Journal final : public Collector {
 public:
  explicit Journal(const CollectorSettings& settings)
      : query_{"journalctl", "--quiet", "--no-pager", "--utc", "--output=short-iso-precise", "--lines=100000"} {
    query_.push_back("--priority=" + option_of(settings, "priority", "debug"));
    for (const std::string& unit : list_option_of(settings, "unit")) query_.push_back("--unit=" + unit);
  }

  std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) override {
    return written_at_end([this, &host_context, folder](const Ending& ending) {
      // Waits for entries on their way. Only a privileged account may, so its failure is no news.
      platform::run_to_end(host_context.command({"journalctl", "--sync"}), tool_patience_s);
      Strings words = query_;
      words.push_back(fmt::format("--since=@{:.6f}", ending.started_at - lead_s));
      const std::string entries = output_of(host_context.command(std::move(words)));
      if (!entries.empty()) write_file(folder / "system.log", entries);
    });
  }

 private:
  Strings query_;
};

/// What makes wevtutil choose the entries that journalctl would.
std::string event_conditions(const CollectorSettings& settings) {
  static const std::map<std::string, int> levels{{"emerg", 1},   {"alert", 1},  {"crit", 1}, {"err", 2},
                                                 {"warning", 3}, {"notice", 4}, {"info", 4}, {"debug", 5}};
  Strings sources = list_option_of(settings, "unit");
  for (std::string& source : sources) {
    if (contains(source, "'")) throw Error("the name of an event source cannot hold an apostrophe: " + source);
    source = fmt::format("@Name='{}'", source);
  }
  return fmt::format("Level<={}{}", levels.at(option_of(settings, "priority", "debug")),
                     sources.empty() ? "" : fmt::format(" and Provider[{}]", join(sources, " or ")));
}

class EventLog final : public Collector {
 public:
  explicit EventLog(const CollectorSettings& settings) : conditions_(event_conditions(settings)) {}

  std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) override {
    return written_at_end([this, &host_context, folder](const Ending& ending) {
      const std::string query = fmt::format("/q:*[System[TimeCreated[@SystemTime>='{}'] and {}]]",
                                            format_timestamp(ending.started_at - lead_s), conditions_);
      std::string entries;
      for (const char* log : {"Application", "System"}) {
        entries += output_of(host_context.command({"wevtutil", "qe", log, query, "/f:text", "/c:100000"}));
      }
      std::erase(entries, '\0');  // It ends some fields with one.
      if (!entries.empty()) write_file(folder / "system.log", entries);
    });
  }

 private:
  std::string conditions_;
};

}  // namespace

std::unique_ptr<Collector> system_log(const CollectorSettings& settings, const RunInfo& run_info) {
  if (platform::is_windows) return std::make_unique<EventLog>(settings);
  if (platform::has_journal()) return std::make_unique<Journal>(settings);
  const fs::path file = platform::system_log_file();
  if (file.empty()) throw Error("this machine has no system log", "name a file with the collector log");
  return log_files({"log", {{"path", file.string()}}}, run_info);
}

}  // namespace muster::collectors
