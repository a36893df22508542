#include "client/upload.h"

#include <algorithm>

#include <set>
#include "base/crypto.h"
#include "base/repeating.h"
#include "client/desk/repository_files.h"
#include "client/desk/variables.h"
#include "collectors/user_commands.h"
#include "files/folder_identity.h"
#include "files/manifest.h"
#include "files/path_map.h"
#include "files/transfer.h"
#include "model/plan/features.h"
#include "platform/files.h"
#include "platform/system.h"
#include "protocol/codec.h"
#include "protocol/wire.h"
#include "runners/command/unshipped_inputs.h"
#include "runners/desk_programs.h"
#include "runners/desk_tools.h"
#include "runners/framework.h"
#include "runners/git_trace.h"
#include "runners/left_behind.h"

namespace muster::client {
namespace {

// One round for the list of files, one for the files, and one to spare.
constexpr int most_uploads = 3;

/// Whether there is a controller, which may have the request or can take it soon.
bool is_passing_fault(const Error& error) {
  return dynamic_cast<const net::Interrupted*>(&error) != nullptr ||
         dynamic_cast<const net::Paused*>(&error) != nullptr || dynamic_cast<const net::StandingBy*>(&error) != nullptr;
}

/// The request's key makes it safe to ask again when the reply is lost.
std::string ask_until_answered(Connection& connection, const std::string& request) {
  bool may_have_arrived = false;
  const auto is_transient = [&](const Error& error) {
    may_have_arrived |= is_passing_fault(error);
    return may_have_arrived && error.code() != ExitCode::bad_input;
  };
  return retry({.first_pause_s = redial_pause_s, .patience_s = wait_for_lost_controller_s}, is_transient,
               [&] { return connection.call("POST", "runs", request, net::binary_type); });
}

/// A shell's $PWD may go through links, which an agent does not have.
void resolve_current_folder(Suite& suite) {
  const std::string spelled = platform::variable("PWD").value_or("");
  const std::string real = fs::current_path().string();
  std::error_code no_folder;
  if (!spelled.starts_with('/') || spelled == real || !fs::equivalent(spelled, real, no_folder)) return;
  const auto resolve = [&](std::string& text) {
    for (std::size_t at = text.find(spelled); at != std::string::npos; at = text.find(spelled, at + 1)) {
      const bool starts = at == 0 || contains("=: ", text.substr(at - 1, 1));
      if (starts && contains("/: ", text.substr(at + spelled.size(), 1))) text.replace(at, spelled.size(), real);
    }
  };
  for (auto& [name, value] : suite.environment) resolve(value);
  for (std::string& argument : suite.arguments) resolve(argument);
}

}  // namespace

Upload::Upload(Project& project) {
  Plan& plan = project.plan;
  Shipment shipment(project.folder);
  for (const std::string& pattern : project.files) shipment.add_matches(pattern);
  for (Suite& suite : plan.suites) {
    pass_variables(suite, variables_that_travel());
    if (suite.preinstalled) continue;
    resolve_current_folder(suite);
    if (const auto ship = framework_named(suite.runner).ship) ship(suite, shipment);
    for (const std::string& pattern : suite.files) shipment.add_matches(pattern);
    suite.library_folders = shipment.add_libraries();
    if (const Strings paths = shipment.take_left_out(suite.directory); !paths.empty()) {
      suite.options[left_out_option] = join(paths, "\n");
    }
  }
  if (!plan.load) ship_repositories(plan, shipment);
  for (Suite& suite : plan.suites) {
    if (!suite.preinstalled) ask_for_desk_tools(suite, plan, shipment, direct_launcher());
  }
  if (!plan.load) note_desk_programs(plan);
  collectors::ship_plan_files(plan, shipment);
  for (const std::string& pattern : plan.agent_scripts.inputs) shipment.add_matches(pattern);
  for (const std::string& output : plan.agent_scripts.outputs) shipment.leave_out(output);
  shipment.check_links();
  if (!plan.load) note_left_behind(plan, shipment);
  for (Suite& suite : plan.suites) {
    if (suite.preinstalled || plan.load) continue;
    note_repository(suite);
    if (suite.runner == "command") note_unshipped_inputs(suite, shipment);
  }
  plan.shipped_roots = shipment.roots();
  if (project.same_paths) {
    plan.desk = identity_of_folder(project.folder);
    plan.shipped_folders = shipped_folders(shipment);
  }
  const fs::path index =
      platform::muster_home() / "hashes" / sha256(project.folder.string() + plan.title).substr(0, 16);
  files_ = OutgoingFiles(make_manifest(shipment, index), shipped_file);
  manifest_ = encode(files_.manifest());
  plan.manifest = sha256(manifest_);
}

UnshippedFiles Upload::unshipped_files(const Plan& plan) const {
  std::set<std::string> folders;
  for (const Suite& suite : plan.suites) {
    if (!suite.preinstalled && !manifest_.empty()) folders.insert({suite.directory, plan.directory});
  }
  return {files_.manifest(), {folders.begin(), folders.end()}};
}

RunId Upload::submit(Connection& connection, Plan plan, bool detach, StringMap labels) {
  // A stored plan that is run again has lost whatever members this program does not know.
  check_features(plan, "this machine");
  plan.features = features_needed(plan);
  SubmitRequest request{std::move(plan), detach, connection.is_remote() ? random_hex(16) : "", std::move(labels),
                        connection.own_run().secrets};
  for (int uploads = 0;;) {
    const auto reply = decode<SubmitReply>(ask_until_answered(connection, encode(request)));
    if (reply.missing.empty()) return reply.run;
    if (uploads++ == most_uploads || (manifest_.empty() && request.plan.manifest != sha256({}))) {
      throw Error("the controller does not have the files of this run", "start it afresh with `muster run --remote`");
    }
    if (send(connection, request.plan, reply.missing)) continue;
    // This ends, since each file is replaced by a snapshot at most once.
    uploads = 0;
    manifest_ = encode(files_.manifest());
    request.plan.manifest = sha256(manifest_);
  }
}

bool Upload::send(Connection& connection, const Plan& plan, const Strings& hashes) {
  if (files_.snapshot_changed(hashes)) return false;
  const platform::TemporaryFolder scratch;
  const auto locate = [&](const std::string& hash) -> fs::path {
    if (const std::optional<fs::path> file = files_.locate(hash)) return *file;
    if (hash != plan.manifest) throw Error("the controller asked for a file that is no part of the run");
    write_file(scratch.path() / hash, manifest_);
    return scratch.path() / hash;
  };
  try {
    const std::uint64_t bytes = upload_blobs(hashes, locate, [&](std::string pack) {
      return connection.call("POST", "files?project=" + percent_encode(plan.project), std::move(pack),
                             net::binary_type);
    });
    if (hashes.front() == plan.manifest) return true;
    files_sent_ += hashes.size();
    bytes_sent_ += bytes;
    return true;
  } catch (const std::runtime_error&) {
    if (!files_.snapshot_changed(hashes)) throw;
    return false;
  }
}

}  // namespace muster::client
