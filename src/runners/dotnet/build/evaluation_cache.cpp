#include "runners/dotnet/build/evaluation_cache.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/error.h"
#include "base/log.h"
#include "base/version.h"
#include "files/agent_cache.h"
#include "platform/files.h"
#include "platform/system.h"
#include "protocol/struct_codec.h"

namespace muster::dotnet {
namespace {

/// All but its files that a project can ask for. MSBuild makes a property of every variable, and a project can work
/// out the name of the one that it reads, so they all count.
struct Circumstances {
  std::string version;
  std::string targets;
  StringMap environment;
  StringMap machine;
  std::string host;
  std::string years;
};

std::string local_and_universal_year() {
  const auto now = static_cast<std::time_t>(unix_now());
  return fmt::format("{:%Y} {:%Y}", fmt::localtime(now), fmt::gmtime(now));
}

/// The local agent's, which is tidied after a run.
fs::path data_folder() { return platform::muster_home() / "local"; }

fs::path file_for(const platform::Command& command) {
  const std::string words = join(command.arguments, std::string(1, '\0'));
  const std::string name = sha256(sha256(fs::weakly_canonical(command.directory).string()) + words);
  return AgentCache(data_folder()).runners_folder() / ("dotnet-evaluation-" + name);
}

}  // namespace

EvaluationCache::EvaluationCache(const platform::Command& command, std::string_view targets)
    : file_(file_for(command)),
      key_(sha256(
          encode_struct(Circumstances{version(), std::string(targets), command.environment, platform::machine_facts(),
                                      platform::host_name(), local_and_universal_year()}))) {}

std::optional<Evaluation> EvaluationCache::load() const {
  try {
    const std::string stored = read_file(file_);
    const std::string_view bytes = std::string_view(stored).substr(std::min(key_.size(), stored.size()));
    if (!stored.starts_with(seal(bytes))) return std::nullopt;
    auto evaluation = decode_struct<Evaluation>(bytes);
    if (!std::ranges::all_of(evaluation.inputs, is_as_it_was)) return std::nullopt;
    return evaluation;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void EvaluationCache::store(const Evaluation& evaluation) const {
  const std::string bytes = encode_struct(evaluation);
  try {
    for (const fs::path& folder : {platform::muster_home(), data_folder(), file_.parent_path()})
      platform::create_private_folder(folder);
    platform::write_private_file(file_, seal(bytes) + bytes);
  } catch (const std::exception& error) {
    log_warning(fmt::format("a project's evaluation is not kept: {}", error.what()));
  }
}

std::string EvaluationCache::seal(std::string_view evaluation) const { return sha256(key_ + sha256(evaluation)); }

}  // namespace muster::dotnet
