#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace muster {

/// The patterns that `{a,b}` stands for. Throws InputError for too many.
std::set<std::string> expand_braces(const std::string& whole);

/// Those patterns, by the place that each names before its first wildcard. "{a,b}/*.{c,h}" names "a/" and "b/".
std::map<std::string, std::vector<std::string>> patterns_by_place(const std::string& whole);

bool has_wildcard(std::string_view pattern);

/// Whether one file name matches a pattern of `*` and `?`.
bool name_matches(std::string_view pattern, std::string_view name);

/// The existing paths that match an absolute pattern, sorted. `**` stands for any depth of folders, and `{a,b}` for
/// either. A folder that ends a match is returned without what it holds. Throws InputError for a pattern that would
/// cost too much.
std::vector<fs::path> glob(const std::string& pattern);

/// As `glob`, but `**` also goes through links to folders that it reaches in no other way, so that no test is missed.
std::vector<fs::path> glob_through_links(const std::string& pattern);

/// Whether a search for tests should follow a link: it leads to a folder, and neither upwards nor into the system's.
bool is_link_to_search(const fs::path& link);

}  // namespace muster
