#include "reuse/records/record.h"

#include "protocol/enumerators.h"
#include "protocol/struct_codec.h"
#include "reuse/code/outline.h"
#include "reuse/records/content_hashes.h"

namespace muster::reuse {
namespace {

constexpr std::size_t checksum_size = 16;

}  // namespace

template <class Kept>
std::string pack(const Kept& kept) {
  const std::string bytes = encode_struct(kept);
  return sha256(bytes).substr(0, checksum_size) + bytes;
}

template <class Kept>
std::optional<Kept> unpack(std::string_view bytes) {
  if (bytes.size() < checksum_size || !sha256(bytes.substr(checksum_size)).starts_with(bytes.substr(0, checksum_size)))
    return std::nullopt;
  try {
    return decode_struct<Kept>(bytes.substr(checksum_size));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

#define MUSTER_KEPT(Kept)                 \
  template std::string pack(const Kept&); \
  template std::optional<Kept> unpack(std::string_view);
MUSTER_KEPT(Record)
MUSTER_KEPT(Inputs)
MUSTER_KEPT(Conditions)
MUSTER_KEPT(Product)
MUSTER_KEPT(Memo)
MUSTER_KEPT(Outline)
MUSTER_KEPT(HashedFiles)
#undef MUSTER_KEPT

void replace_file(const fs::path& path, std::string_view bytes) {
  const fs::path draft = path.parent_path() / ("." + random_hex(8));
  write_file(draft, bytes);
  fs::rename(draft, path);
}

std::string read_if_there(const fs::path& path) {
  try {
    return fs::exists(path) ? read_file(path) : "";
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace muster::reuse
