#pragma once

// Telling a test that passed or skipped from one that only lacked a file which stayed at the desk.

#include "files/shipping/shipment.h"
#include "runners/runner.h"

namespace muster {

/// Whether a path is hidden, compiled, installed or cached. Tools look for such things, and do well without them.
bool is_by_product(const fs::path& path);

/// On the client, once all is in `shipment`: notes in the plan what stays behind. Of what lies in a folder that
/// stays behind, only hashes of the paths travel.
void note_left_behind(Plan& plan, const Shipment& shipment);

/// On an agent: the client's paths that stayed behind in folders that were shipped.
Strings outermost_left_behind(const Plan& plan);

/// On an agent: the hashes, which last as long as `plan`. They are taken out of `localised`, where a change in them
/// would count as a change of its settings.
std::string_view take_left_behind(const Plan& plan, Suite& localised);

/// Whether a line of output seems to say that a file is missing.
bool tells_of_missing_file(const std::string& line);

/// Whatever might be a path in a line: quoted texts, and words.
Strings possible_paths_in(std::string line);

/// The client's path of a file that `line` names, and that only the client has. Empty for none.
std::string left_behind_file_in(const std::string& line, std::string_view hashes, const Suite& localised,
                                const PathMap& paths);

/// What stands in for the pass or the skip of a test that looked for `path`.
TestResult unproven_without(const std::string& path, Outcome outcome);

}  // namespace muster
