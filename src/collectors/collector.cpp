#include "collectors/collector.h"

#include <fmt/core.h>

#include "platform/files.h"

namespace muster::collectors {
namespace {

class WrittenAtEnd final : public Recording {
 public:
  explicit WrittenAtEnd(std::function<void(const Ending&)> write) : write_(std::move(write)) {}

  void end(const Ending& ending, bool keep) override {
    if (keep) write_(ending);
  }

 private:
  std::function<void(const Ending&)> write_;
};

}  // namespace

std::unique_ptr<Recording> written_at_end(std::function<void(const Ending&)> write) {
  return std::make_unique<WrittenAtEnd>(std::move(write));
}

std::string output_of(const platform::Command& command) {
  platform::Completed done = platform::run_to_end(command, tool_patience_s);
  if (done.status.succeeded()) return std::move(done.output);
  throw Error(fmt::format("{} {}\n{}", command.arguments.front(),
                          done.timed_out ? "took over " + format_duration(tool_patience_s) : describe(done.status),
                          trim(done.output)));
}

void need_program(const std::string& name, const HostContext& host_context, const std::string& remedy) {
  if (!platform::find_program(name, host_context.environment))
    throw Error(fmt::format("there is no {} in PATH", name), remedy);
}

}  // namespace muster::collectors
