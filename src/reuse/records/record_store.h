#pragma once

#include <functional>
#include <memory>
#include <string>

#include "files/transfer.h"
#include "protocol/wire.h"

namespace muster::reuse {

/// Where a project's records are. One thread uses it at a time. Failures throw.
class RecordStore {
 public:
  virtual ~RecordStore() = default;

  /// The key of the records' hashes.
  virtual std::string hashing_key() = 0;

  /// The newest of each key come first.
  virtual std::vector<StoredRecord> fetch(const Strings& keys) = 0;
  virtual void add(std::vector<StoredRecord> records) = 0;
};

/// `call_for` gives the controller's call with a name, such as "fetch".
std::unique_ptr<RecordStore> records_of_controller(const std::function<BlobCall(const std::string&)>& call_for);

/// With an empty `hashing_key`, the folder keeps one itself.
std::unique_ptr<RecordStore> records_in_folder(fs::path folder, bool is_ci, std::string hashing_key);

}  // namespace muster::reuse
