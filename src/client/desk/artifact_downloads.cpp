#include "client/desk/artifact_downloads.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "platform/files.h"
#include "platform/upkeep.h"

namespace muster::client {
namespace {

constexpr std::size_t longest_folder_name = 100;
constexpr const char* results_folder = "muster-results";

std::string folder_name_for(std::string name) {
  name.resize(std::min(name.size(), longest_folder_name));
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-'; }, '_');
  return name.starts_with('.') ? "_" + name : name;
}

bool belongs_to_a_test(const Artifact& artifact, const RunView& view) {
  return artifact.test && *artifact.test < view.tests.size();
}

std::string fetch_route(RunId run) { return fmt::format("runs/{}/artifacts/fetch", run); }

}  // namespace

void download_artifacts(Connection& connection, RunId run, const std::vector<Artifact>& artifacts,
                        const BlobStore& blobs) {
  std::set<std::string> hashes;
  for (const Artifact& artifact : artifacts) hashes.insert(artifact.hash);
  const BlobCall fetch = [&](std::string query) {
    return connection.call("POST", fetch_route(run), std::move(query), net::binary_type);
  };
  download_blobs({hashes.begin(), hashes.end()}, blobs, fetch, 0);
}

void ArtifactDownloads::place_new(const RunView& view) {
  if (folder_.empty()) {
    const std::string own = fmt::format("{}-{}", connection_.is_remote() ? "remote" : "run", view.run.id);
    folder_ = chosen_folder_.empty() ? fs::path(results_folder) / own : fs::path(chosen_folder_);
    route_ = fetch_route(view.run.id);
  }
  while (files_.size() < view.artifacts.size()) {
    const Artifact& artifact = view.artifacts[files_.size()];
    if (!is_plain_relative_path(artifact.path)) throw Error("an artifact has a bad name: " + artifact.path);
    const bool has_test = belongs_to_a_test(artifact, view);
    fs::path own = has_test ? folder_ / folder_name_for(view.title(view.tests[*artifact.test])) : folder_;
    if (artifact.attempt > 1) own /= fmt::format("attempt-{}", artifact.attempt);
    // A path starts with its host's label, which is needed only where two files of one test have the same name.
    fs::path path = own / artifact.path.substr(artifact.path.find('/') + 1);
    if (!has_test || !used_.insert(path).second) path = own / artifact.path;
    File& file = files_.emplace_back(File{artifact.hash, std::move(path)});
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(&file);
  }
}

void ArtifactDownloads::start_new(const RunView& view) {
  if (files_.size() == view.artifacts.size()) return;
  try {
    place_new(view);
    if (!thread_) thread_ = std::make_unique<net::Loop>();
    thread_->post([this] { save_waiting(); });
  } catch (const std::exception&) {
    return;
  }
}

void ArtifactDownloads::save_waiting() {
  std::unique_lock lock(mutex_);
  const std::vector<File*> files = std::exchange(waiting_, {});
  lock.unlock();
  const BlobCall fetch = [this](std::string query) {
    if (!transport_) transport_ = connection_.connect();
    return connection_.call(*transport_, "POST", route_, std::move(query), net::binary_type);
  };
  try {
    save(files, fetch, 0);
  } catch (const std::exception&) {
    transport_.reset();
  }
}

void ArtifactDownloads::save(const std::vector<File*>& files, const BlobCall& fetch, Seconds patience_s) const {
  if (files.empty()) return;
  fs::create_directories(folder_);
  if (const fs::path ignore = fs::path(results_folder) / ".gitignore"; chosen_folder_.empty() && !fs::exists(ignore))
    write_file(ignore, "*\n");
  const platform::TemporaryFolder downloads(folder_);
  const BlobStore blobs(downloads.path());
  std::set<std::string> hashes;
  for (const File* file : files) hashes.insert(file->hash);
  download_blobs({hashes.begin(), hashes.end()}, blobs, fetch, patience_s);

  const fs::path real_folder = fs::canonical(folder_);
  for (File* file : files) {
    const fs::path& path = file->path;
    if (fs::is_symlink(path) || !is_within(fs::weakly_canonical(fs::absolute(path)), real_folder)) {
      throw Error(fmt::format("{} leads out of {} through a link", path.string(), folder_.string()));
    }
    fs::create_directories(path.parent_path());
    // Whoever watches the folder must not find half a file.
    const fs::path draft = downloads.path() / "draft";
    fs::copy_file(blobs.path_of(file->hash), draft);
    fs::rename(draft, path);
    file->is_saved = true;
  }
}

fs::path ArtifactDownloads::finish(RunView& view) {
  thread_.reset();
  place_new(view);
  std::vector<File*> missing;
  for (File& file : files_) {
    // A test may have cleared the folder meanwhile.
    if (!file.is_saved || !fs::exists(file.path)) missing.push_back(&file);
  }
  // A run that was cut short has already waited for its controller.
  const bool may_come_back =
      connection_.is_remote() && view.exit_code() != ExitCode::incomplete && view.exit_code() != ExitCode::cancelled;
  const BlobCall fetch = [this](std::string query) {
    return connection_.call("POST", route_, std::move(query), net::binary_type);
  };
  save(missing, fetch, may_come_back ? transfer_patience_s : 0);
  platform::remove_abandoned_folders(folder_);

  for (std::size_t index = 0; index < files_.size(); ++index) {
    const Artifact& artifact = view.artifacts[index];
    const fs::path& path = files_[index].path;
    view.saved_artifacts[artifact.path] = path.string();
    Strings& owner = belongs_to_a_test(artifact, view) ? view.tests[*artifact.test].artifacts : view.run_artifacts;
    owner.push_back(fs::absolute(path).string());
  }
  return folder_;
}

}  // namespace muster::client
