#include "files/transfer.h"

#include <algorithm>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/repeating.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr Seconds first_pause_s = 0.02;
constexpr Seconds longest_pause_s = 0.5;

// One for a bad draft, one for a fault on the way, and one to be sure.
constexpr int most_setbacks = 3;

std::string persist(const BlobCall& call, const std::string& body, Seconds patience_s) {
  const auto is_transient = [](const Error& error) {
    return error.code() == ExitCode::incomplete && dynamic_cast<const TransferAbandoned*>(&error) == nullptr;
  };
  return retry({first_pause_s, longest_pause_s, patience_s}, is_transient, [&] { return call(body); });
}

/// How far a transfer has come.
struct Cursor {
  std::span<const std::string> left;
  std::uint64_t offset = 0;
  bool damaged = false;
  int setbacks = 0;

  void check_order(const Pack& pack) const {
    if (pack.chunks.empty() || pack.chunks.size() > left.size() ||
        !std::ranges::equal(pack.chunks, left.first(pack.chunks.size()), {}, &BlobChunk::hash)) {
      throw Error("the controller sent other files than were asked for");
    }
  }

  /// Follows the receiver's answer to `pack`. False when the first blob left gets nowhere.
  bool advance(const Pack& pack, const BlobQuery& next) {
    const auto unfinished =
        next.hashes.empty() ? pack.chunks.end() : std::ranges::find(pack.chunks, next.hashes.front(), &BlobChunk::hash);
    const auto whole = static_cast<std::size_t>(unfinished - pack.chunks.begin());
    if (whole > 0) {
      setbacks = 0;
    } else if (next.offset <= offset) {
      ++setbacks;
    }
    left = left.subspan(whole);
    offset = next.offset;
    damaged = next.damaged;
    return setbacks < most_setbacks;
  }
};

}  // namespace

std::uint64_t upload_blobs(const Strings& hashes, const Locate& locate, const BlobCall& put, Seconds patience_s) {
  std::uint64_t travelled = 0;
  for (Cursor cursor{hashes}; !cursor.left.empty();) {
    const Pack pack = read_pack(cursor.left, cursor.offset, locate);
    const std::string body = encode(pack);
    travelled += body.size();
    if (!cursor.advance(pack, decode<BlobQuery>(persist(put, body, patience_s)))) {
      throw Error(locate(cursor.left.front()).string() + " changed while it was being sent",
                  "try again when nothing is writing to it");
    }
  }
  return travelled;
}

std::uint64_t download_blobs(const Strings& hashes, const BlobStore& into, const BlobCall& fetch, Seconds patience_s) {
  std::uint64_t travelled = 0;
  for (Cursor cursor{hashes}; !cursor.left.empty();) {
    const auto wanted = cursor.left.first(std::min(cursor.left.size(), most_blobs_in_a_pack));
    const BlobQuery query{{wanted.begin(), wanted.end()}, cursor.offset, cursor.damaged};
    const std::string body = persist(fetch, encode(query), patience_s);
    travelled += body.size();
    const auto pack = decode<Pack>(body);
    cursor.check_order(pack);
    if (!cursor.advance(pack, into.add(pack))) {
      throw Error("a file from the controller keeps failing its hash", "check this machine's disk and memory");
    }
  }
  return travelled;
}

}  // namespace muster
