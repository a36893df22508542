// An agent's part of a run's coverage. The client merges the parts.

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <set>

#include "base/crypto.h"
#include "collectors/collector.h"
#include "collectors/line_coverage.h"
#include "platform/conventions.h"
#include "platform/helpers.h"

namespace muster::collectors {
namespace {

constexpr std::string_view python_hook =
#include "collectors/sitecustomize.py.inc"
    ;

constexpr Seconds coverlet_patience_s = 600;
constexpr std::string_view instrumented = "muster: instrumented";

/// coverlet instruments a folder's assemblies, runs one command, and then restores them and adds up their counts.
/// Its command here only waits, while any number of test hosts come and go.
class Coverlet {
 public:
  Coverlet(const HostContext& host_context, const std::string& assembly, const fs::path& stem)
      : done_(stem.string() + ".done") {
    need_program("coverlet", host_context, "install it with `dotnet tool install --global coverlet.console`");
    const std::string script = stem.string() + ".sh";
    write_file(script, fmt::format("echo {}\nuntil [ -e {} ]; do sleep 0.05; done\n", instrumented,
                                   shell_quote(done_.string())));
    Strings words{"coverlet",         assembly,   "--target", "sh",       "--targetargs",
                  '"' + script + '"', "--format", "lcov",     "--output", stem.string() + ".lcov"};
    // An agent has no sources. Versions without this option leave out every assembly whose sources are not there.
    const std::string option = "--exclude-assemblies-without-sources";
    if (contains(platform::run_to_end(host_context.command({"coverlet", "--help"}), tool_patience_s).output, option)) {
      words.insert(words.end(), {option, "None"});
    }
    process_.emplace(host_context.command(std::move(words)));
    if (!platform::read_until(*process_, instrumented, output_, steady_now() + coverlet_patience_s)) {
      throw Error("coverlet could not instrument " + assembly + "\n" + output_);
    }
  }
  Coverlet(const Coverlet&) = delete;
  Coverlet& operator=(const Coverlet&) = delete;

  ~Coverlet() {
    std::ofstream(done_).close();
    constexpr std::string_view never_printed{"\0", 1};
    platform::read_until(*process_, never_printed, output_, steady_now() + coverlet_patience_s);
  }

 private:
  fs::path done_;
  std::string output_;
  std::optional<platform::Process> process_;
};

class Coverage final : public Collector {
 public:
  Coverage(Strings tools, const RunInfo& run_info)
      : tools_(std::move(tools)),
        run_info_(run_info),
        raw_(run_info.host_context.scratch / ("coverage-" + random_hex(4))) {
    write_file(raw_ / "python" / "sitecustomize.py", python_hook);
    if (platform::is_windows) failure_ = "coverage is not measured on Windows";
  }

  void prepare_host(StringMap& environment, const fs::path& /*scratch*/) override {
    if (uses("gcov")) {
      environment["GCOV_PREFIX"] = (raw_ / "gcov").string();
      environment.erase("GCOV_PREFIX_STRIP");
    }
    if (uses("coverage.py")) {
      std::string& path = environment["PYTHONPATH"];
      path = (raw_ / "python").string() + (path.empty() ? "" : ":") + path;
      environment["MUSTER_COVERAGE_PROJECT"] = fs::canonical(run_info_.host_context.directory).string();
      environment["MUSTER_COVERAGE_FOLDER"] = raw_.string();
    }
  }

  std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) override {
    std::set<fs::path> folders;
    for (const std::string& assembly : uses("coverlet") ? run_info_.assemblies : Strings()) {
      if (!folders.insert(fs::path(assembly).parent_path()).second) continue;
      try {
        coverlets_.emplace_back(host_context, assembly, raw_ / std::to_string(folders.size()));
      } catch (const Error& error) {
        failure_ = error.hint().empty() ? error.what() : fmt::format("{}; {}", error.what(), error.hint());
      }
    }
    return written_at_end([this, folder](const Ending&) { gather(folder / coverage_parts_folder); });
  }

 private:
  bool uses(const char* tool) const {
    return !platform::is_windows && (tools_.empty() || std::ranges::count(tools_, tool) > 0);
  }

  void gather(const fs::path& parts) {
    coverlets_.clear();
    LineCoverage lines;
    for (const fs::directory_entry& entry : fs::directory_iterator(raw_)) {
      if (entry.path().extension() == ".lcov") lines.add_lcov(run_info_.paths.restore(read_file(entry)));
    }
    // Even if empty, since the client expects a part from every agent.
    write_file(parts / "lines.lcov", lines.lcov());
    if (fs::exists(raw_ / "gcov")) fs::rename(raw_ / "gcov", parts / "gcov");
    if (fs::exists(raw_ / "unmeasured")) failure_ = read_file(raw_ / "unmeasured") + "; install coverage.py for it";
    if (!failure_.empty()) write_file(parts / coverage_failure_file, failure_);
  }

  Strings tools_;
  const RunInfo& run_info_;
  fs::path raw_;
  std::list<Coverlet> coverlets_;
  std::string failure_;
};

}  // namespace

std::unique_ptr<Collector> coverage(const CollectorSettings& settings, const RunInfo& run_info) {
  return std::make_unique<Coverage>(list_option_of(settings, "tool"), run_info);
}

}  // namespace muster::collectors
