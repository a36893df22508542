#include <fmt/core.h>

#include "base/version.h"
#include "collectors/collector.h"
#include "platform/inspection.h"

namespace muster::collectors {
namespace {

/// Variables are left out, since they hold secrets.
std::string describe(const HostContext& host_context) {
  constexpr double gibibyte = 1U << 30U;
  auto facts = platform::describe_machine();
  const fs::space_info disk = fs::space(host_context.directory);
  facts.emplace_back("Disk", fmt::format("{:.1f} GiB, {:.1f} GiB free", static_cast<double>(disk.capacity) / gibibyte,
                                         static_cast<double>(disk.available) / gibibyte));
  facts.emplace_back("Folder", host_context.directory.string());
  facts.emplace_back("Time", format_timestamp(unix_now()));
  facts.emplace_back("Muster", version());
  std::string text;
  for (const auto& [name, value] : facts) text += fmt::format("{:<11}{}\n", name + ":", value);
  return text;
}

class SystemInfo final : public Collector {
 public:
  std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) override {
    return written_at_end(
        [&host_context, folder](const Ending&) { write_file(folder / "system-info.txt", describe(host_context)); });
  }
};

}  // namespace

std::unique_ptr<Collector> system_info(const CollectorSettings& /*settings*/, const RunInfo& /*run_info*/) {
  return std::make_unique<SystemInfo>();
}

}  // namespace muster::collectors
