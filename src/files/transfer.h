#pragma once

// Moving blobs to and from a controller. A transfer goes on from what the receiver holds, however it was interrupted.

#include <cstdint>
#include <functional>
#include <string>

#include "base/error.h"
#include "base/time.h"
#include "files/blobs.h"

namespace muster {

/// What a BlobCall throws when trying it again would be of no use.
class TransferAbandoned : public Error {
 public:
  using Error::Error;
};

/// Carries out one request to the controller, and returns the body of the reply. It is called again after an Error
/// whose code is `incomplete`, until that has gone on for the transfer's patience.
using BlobCall = std::function<std::string(std::string body)>;

inline constexpr Seconds transfer_patience_s = 60;

/// Both return the number of bytes that travelled.
std::uint64_t upload_blobs(const Strings& hashes, const Locate& locate, const BlobCall& put,
                           Seconds patience_s = transfer_patience_s);
std::uint64_t download_blobs(const Strings& hashes, const BlobStore& into, const BlobCall& fetch,
                             Seconds patience_s = transfer_patience_s);

}  // namespace muster
