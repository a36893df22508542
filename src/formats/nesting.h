#pragma once

// Parsers and what they build recurse once for each level, so text that nests without limit would overflow the stack.

#include <string>
#include <string_view>

#include "base/file.h"

namespace muster {

/// These throw InputError, with `origin` and the line, for more than 64 levels. They leave other faults to a parser.
void check_json_nesting(std::string_view text, const std::string& origin);
void check_toml_nesting(std::string_view text, const std::string& origin);

/// As `read_text_file`, with its nesting checked.
std::string read_json_text(const fs::path& file, std::uintmax_t most_bytes);

}  // namespace muster
