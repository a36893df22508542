#include "reuse/records/record_store.h"

#include <algorithm>
#include <chrono>

#include "platform/files.h"
#include "protocol/codec.h"
#include "reuse/records/record.h"

namespace muster::reuse {
namespace {

constexpr std::size_t keys_in_a_call = 500;
constexpr std::size_t enough_bytes_for_a_call = most_record_batch_bytes / 8;
constexpr std::chrono::days kept_in_a_folder{30};

class ControllerRecords final : public RecordStore {
 public:
  explicit ControllerRecords(const std::function<BlobCall(const std::string&)>& call_for)
      : key_(call_for("key")), fetch_(call_for("fetch")), add_(call_for("add")) {}

  std::string hashing_key() override { return key_({}); }

  std::vector<StoredRecord> fetch(const Strings& keys) override {
    std::vector<StoredRecord> found;
    for (auto next = keys.begin(); next != keys.end();) {
      const auto first = next;
      next += std::min<std::ptrdiff_t>(keys_in_a_call, keys.end() - first);
      auto batch = decode<RecordBatch>(fetch_(encode(BlobQuery{Strings(first, next)})));
      std::ranges::move(batch.records, std::back_inserter(found));
    }
    return found;
  }

  void add(std::vector<StoredRecord> records) override {
    RecordBatch batch;
    std::size_t bytes = 0;
    for (StoredRecord& record : records) {
      bytes += record.key.size() + record.id.size() + record.body.size();
      batch.records.push_back(std::move(record));
      if (bytes < enough_bytes_for_a_call) continue;
      add_(encode(std::exchange(batch, {})));
      bytes = 0;
    }
    if (!batch.records.empty()) add_(encode(batch));
  }

 private:
  BlobCall key_;
  BlobCall fetch_;
  BlobCall add_;
};

/// Each record is a file, as in ci/KEY/ID.
class FolderRecords final : public RecordStore {
 public:
  FolderRecords(fs::path folder, bool is_ci, std::string hashing_key)
      : folder_(std::move(folder)), is_ci_(is_ci), hashing_key_(std::move(hashing_key)) {}

  std::string hashing_key() override {
    platform::create_private_folder(folder_);
    if (fs::is_empty(folder_)) write_file(folder_ / ".gitignore", "*\n");
    if (!hashing_key_.empty()) return hashing_key_;
    if (!fs::exists(folder_ / "key")) platform::create_private_file(folder_ / "key", random_hex(32));
    return read_file(folder_ / "key");
  }

  std::vector<StoredRecord> fetch(const Strings& keys) override {
    std::vector<StoredRecord> found;
    for (const std::string& key : keys) {
      for (const char* origin : {"desk", "ci"}) {
        if (is_ci_ && origin != std::string_view("ci")) continue;
        for (const auto& [time, file] : newest_first(folder_ / origin / key))
          found.push_back({key, file.filename().string(), read_if_there(file)});
      }
    }
    return found;
  }

  void add(std::vector<StoredRecord> records) override {
    const fs::path own = folder_ / (is_ci_ ? "ci" : "desk");
    for (const StoredRecord& record : records) replace_file(own / record.key / record.id, record.body);
    const fs::file_time_type oldest = fs::file_time_type::clock::now() - kept_in_a_folder;
    std::error_code in_use;
    for (const auto& [changed_at, key] : newest_first(own)) {
      std::size_t kept = 0;
      for (const auto& [time, file] : newest_first(key)) {
        if (time < oldest || ++kept > most_records_of_a_key) fs::remove(file, in_use);
      }
      if (kept == 0 && changed_at < oldest) fs::remove(key, in_use);
    }
  }

 private:
  static std::vector<std::pair<fs::file_time_type, fs::path>> newest_first(const fs::path& folder) {
    std::vector<std::pair<fs::file_time_type, fs::path>> entries;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
      if (is_sha256(entry.path().filename().string()))
        entries.emplace_back(entry.last_write_time(absent), entry.path());
    }
    std::ranges::sort(entries, std::greater());
    return entries;
  }

  fs::path folder_;
  bool is_ci_;
  std::string hashing_key_;
};

}  // namespace

std::unique_ptr<RecordStore> records_of_controller(const std::function<BlobCall(const std::string&)>& call_for) {
  return std::make_unique<ControllerRecords>(call_for);
}

std::unique_ptr<RecordStore> records_in_folder(fs::path folder, bool is_ci, std::string hashing_key) {
  return std::make_unique<FolderRecords>(std::move(folder), is_ci, std::move(hashing_key));
}

}  // namespace muster::reuse
