// What was added to named files. Positions, not the files' own timestamps, say where a test's part starts and ends.

#include <fmt/core.h>

#include <map>
#include <set>

#include "collectors/collector.h"
#include "files/glob.h"
#include "platform/files.h"

namespace muster::collectors {
namespace {

constexpr std::streamoff most_bytes_of_a_file = std::streamoff{32} << 20;

std::uint64_t inode_of(const fs::path& file) {
  return platform::stamp_of(fs::weakly_canonical(file).string()).value_or(platform::FileStamp()).inode;
}

/// Holds the file open, so that its last lines can be read even after it has been rotated away.
class Tail {
 public:
  explicit Tail(const fs::path& file) : inode_(inode_of(file)), stream_(file, std::ios::binary) {
    if (!stream_) throw Error("cannot read " + file.string(), "let the agent's account read it");
  }

  std::uint64_t inode() const { return inode_; }
  void skip_to_end() { start_ = size(); }

  std::string read() {
    const std::streamoff end = size();
    if (end < start_) start_ = 0;  // It was truncated.
    const std::streamoff from = std::max(start_, end - most_bytes_of_a_file);
    std::string text(static_cast<std::size_t>(end - from), '\0');
    stream_.seekg(from).read(text.data(), end - from);
    text.resize(static_cast<std::size_t>(stream_.gcount()));
    return from > start_ ? fmt::format("[... {} bytes omitted ...]\n{}", from - start_, text) : text;
  }

 private:
  std::streamoff size() { return std::max<std::streamoff>(stream_.seekg(0, std::ios::end).tellg(), 0); }

  std::uint64_t inode_;
  std::ifstream stream_;
  std::streamoff start_ = 0;
};

class LogRecording final : public Recording {
 public:
  LogRecording(const Strings& patterns, const HostContext& host_context, fs::path folder)
      : patterns_(patterns), host_context_(host_context), folder_(std::move(folder)) {
    for (const std::string& pattern : patterns_) {
      for (const fs::path& file : matches(pattern)) tails_.try_emplace(file, file).first->second.skip_to_end();
    }
  }

  void end(const Ending& /*ending*/, bool keep) override {
    if (!keep) return;
    std::map<fs::path, std::string> texts;
    std::set<std::uint64_t> seen;
    for (auto& [file, tail] : tails_) {
      texts[file] = tail.read();
      seen.insert(tail.inode());
    }
    Strings absent;
    for (const std::string& pattern : patterns_) {
      const std::vector<fs::path> files = matches(pattern);
      if (files.empty()) absent.push_back(pattern);
      for (const fs::path& file : files) {
        if (seen.insert(inode_of(file)).second) texts[file] += Tail(file).read();
      }
    }
    for (const auto& [file, text] : texts) {
      const fs::path plain = folder_ / file.filename();
      write_file(fs::exists(plain) ? folder_ / file.relative_path() : plain, text);
    }
    if (!absent.empty()) throw Error("there is no file " + join(absent, " or "));
  }

 private:
  std::vector<fs::path> matches(const std::string& pattern) const {
    std::vector<fs::path> files = glob((host_context_.directory / pattern).lexically_normal().string());
    std::erase_if(files, [](const fs::path& file) { return !fs::is_regular_file(file); });
    return files;
  }

  const Strings& patterns_;
  const HostContext& host_context_;
  fs::path folder_;
  std::map<fs::path, Tail> tails_;
};

class LogFiles final : public Collector {
 public:
  LogFiles(Strings patterns, const HostContext& project) : patterns_(std::move(patterns)), project_(project) {}

  bool must_be_on_time() const override { return true; }

  std::unique_ptr<Recording> begin(const HostContext& /*host_context*/, const fs::path& folder) override {
    return std::make_unique<LogRecording>(patterns_, project_, folder);
  }

 private:
  Strings patterns_;
  const HostContext& project_;
};

}  // namespace

std::unique_ptr<Collector> log_files(const CollectorSettings& settings, const RunInfo& run_info) {
  return std::make_unique<LogFiles>(list_option_of(settings, "path"), run_info.host_context);
}

}  // namespace muster::collectors
