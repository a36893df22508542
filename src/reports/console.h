#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace muster {

/// To standard output. The text is made safe for a terminal.
void print_line(std::string_view text);

/// Aligns rows in columns; the first row is the heading.
void print_table(const std::vector<Strings>& rows);

/// These go to standard error.
void print_error(std::string_view message, std::string_view hint);
void print_error_text(std::string_view text);

}  // namespace muster
