#include "cli/submitting.h"

#include <algorithm>
#include <thread>

#include "base/crypto.h"
#include "collectors/user_commands.h"
#include "files/manifest.h"
#include "files/path_map.h"
#include "files/transfer.h"
#include "platform/system.h"
#include "protocol/codec.h"
#include "protocol/wire.h"
#include "runners/framework.h"

namespace muster::cli {
namespace {

// One round for the list of files, one for the files, and one to spare.
constexpr int most_uploads = 3;

/// Whether there is a controller, which may have the request or can take it soon.
bool is_passing_fault(const Error& error) {
  return dynamic_cast<const net::Interrupted*>(&error) != nullptr ||
         dynamic_cast<const net::Paused*>(&error) != nullptr || dynamic_cast<const net::StandingBy*>(&error) != nullptr;
}

/// The request's key makes it safe to ask again when the reply is lost.
std::string ask_until_answered(Lab& lab, const std::string& request) {
  std::optional<Seconds> deadline;
  for (;; std::this_thread::sleep_for(redial_pause)) {
    try {
      return lab.call("POST", "runs", request, net::binary_type);
    } catch (const Error& error) {
      if (!deadline && is_passing_fault(error)) deadline = steady_now() + wait_for_lost_controller_s;
      if (!deadline || steady_now() > *deadline || error.code() == ExitCode::bad_input) throw;
    }
  }
}

}  // namespace

Cargo::Cargo(Project& project) {
  Plan& plan = project.plan;
  Shipment shipment(project.folder);
  for (Suite& suite : plan.suites) {
    if (suite.preinstalled) continue;
    if (const auto ship = framework_named(suite.runner).ship) ship(suite, shipment);
    for (const std::string& pattern : suite.files) shipment.add_matches(pattern);
    suite.library_folders = shipment.add_libraries();
  }
  collectors::ship_plan_files(plan, shipment);
  plan.shipped_roots = shipment.roots();
  const Manifest manifest = make_manifest(
      shipment, platform::muster_home() / "hashes" / sha256(project.folder.string() + plan.title).substr(0, 16));
  manifest_ = encode(manifest);
  plan.manifest = sha256(manifest_);
  for (const ManifestEntry& entry : manifest.entries) {
    if (entry.kind == EntryKind::file) paths_.try_emplace(entry.content, shipped_file(entry.path).string());
  }
}

RunId Cargo::submit(Lab& lab, const Plan& plan, bool detach) {
  const std::string request = encode(SubmitRequest{plan, detach, lab.is_remote() ? random_hex(16) : ""});
  for (int uploads = 0;; ++uploads) {
    const auto reply = decode<SubmitReply>(ask_until_answered(lab, request));
    if (reply.missing.empty()) return reply.run;
    if (uploads == most_uploads || (manifest_.empty() && plan.manifest != sha256({}))) {
      throw Error("the controller does not have the files of this run", "start it afresh with `muster run --remote`");
    }
    const platform::TemporaryFolder scratch;
    const auto locate = [&](const std::string& hash) -> fs::path {
      if (const auto file = paths_.find(hash); file != paths_.end()) return file->second;
      if (hash != plan.manifest) throw Error("the controller asked for a file that is no part of the run");
      write_file(scratch.path() / hash, manifest_);
      return scratch.path() / hash;
    };
    const std::uint64_t bytes = upload_blobs(reply.missing, locate, [&](std::string pack) {
      return lab.call("POST", "files?project=" + percent_encode(plan.project), std::move(pack), net::binary_type);
    });
    if (reply.missing.front() == plan.manifest) continue;
    files_sent_ += reply.missing.size();
    bytes_sent_ += bytes;
  }
}

}  // namespace muster::cli
