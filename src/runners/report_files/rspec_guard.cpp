#include "runners/report_files/rspec_guard.h"

#include <algorithm>

namespace muster::report_files {
namespace {

// The status is none that RSpec gives for failed examples. A fork may exit as it likes.
constexpr std::string_view rspec_guard = R"ruby(RSpec::Core::Runner.prepend(Module.new do
  def run_specs(*)
    pid = Process.pid
    super.tap do
      quote = ->(text) { text.to_s.dup.force_encoding("UTF-8").scrub.gsub(/[\x00-\x08\x0b-\x1f]/, " ").encode(xml: :attr) }
      skips = RSpec.configuration.reporter.pending_examples.map do |example|
        reason = quote[example.execution_result.pending_message]
        "<testcase name=#{quote[example.full_description]}><skipped message=#{reason}/></testcase>"
      end
      File.binwrite(File.join(__dir__, "{supplement}"), "<testsuite>#{skips.join}</testsuite>")
    end
  rescue SystemExit => error
    raise if Process.pid != pid
    warn "RSpec was cut short by a call of exit at #{error.backtrace.first}"
    exit 70
  end
end)
)ruby";

}  // namespace

void guard_rspec(platform::Command& command, const fs::path& supplement) {
  const auto names_rspec = [](const std::string& word) { return contains(lower(word), "rspec"); };
  if (std::ranges::none_of(command.arguments, names_rspec)) return;
  const fs::path file = supplement.parent_path() / "muster_guard.rb";
  write_file(file, replace_all(std::string(rspec_guard), "{supplement}", supplement.filename().string()));
  command.environment["SPEC_OPTS"].insert(0, "--require " + shell_quote(file.generic_string()) + " ");
}

}  // namespace muster::report_files
