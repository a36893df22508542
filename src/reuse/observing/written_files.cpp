#include "reuse/observing/written_files.h"

#include <mutex>
#include <optional>
#include <utility>

namespace muster::reuse {
namespace {

struct WrittenFiles {
  std::mutex mutex;
  std::optional<std::set<std::string>> paths;
};

WrittenFiles& written_files() {
  static WrittenFiles instance;
  return instance;
}

}  // namespace

void note_written_by_a_test(const std::string& path) {
  auto& [mutex, paths] = written_files();
  const std::scoped_lock lock(mutex);
  if (paths) paths->insert(path);
}

std::set<std::string> take_files_written_by_tests() {
  auto& [mutex, paths] = written_files();
  const std::scoped_lock lock(mutex);
  return std::exchange(paths, std::set<std::string>()).value_or(std::set<std::string>());
}

}  // namespace muster::reuse
