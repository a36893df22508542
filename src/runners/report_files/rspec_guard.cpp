#include "runners/report_files/rspec_guard.h"

#include <algorithm>

namespace muster::report_files {
namespace {

// The status is none that RSpec gives for failed examples. A fork may exit as it likes.
constexpr std::string_view rspec_guard = R"ruby(RSpec::Core::Runner.prepend(Module.new do
  def run_specs(*)
    pid = Process.pid
    super
  rescue SystemExit => error
    raise if Process.pid != pid
    warn "RSpec was cut short by a call of exit at #{error.backtrace.first}"
    exit 70
  end
end)
)ruby";

}  // namespace

void guard_rspec(platform::Command& command, const fs::path& scratch) {
  const auto names_rspec = [](const std::string& word) { return contains(lower(word), "rspec"); };
  if (std::ranges::none_of(command.arguments, names_rspec)) return;
  const fs::path file = scratch / "muster_guard.rb";
  write_file(file, rspec_guard);
  command.environment["SPEC_OPTS"].insert(0, "--require " + shell_quote(file.generic_string()) + " ");
}

}  // namespace muster::report_files
