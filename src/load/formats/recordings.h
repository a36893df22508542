#pragma once

// Requests that another tool has recorded, as a test. All of these throw InputError.

#include "load/formats/load_file.h"

namespace muster::load {

LoadPlan read_har(const fs::path& file);

/// `words` start with "curl".
LoadPlan read_curl(const Strings& words);

/// The words of a command as a POSIX shell, or a browser's "Copy as cURL", writes it.
Strings shell_words(std::string_view command);

/// Adds a recorded header. A secret becomes an {{env.NAME}}, since a load file is stored with each run.
void add_recorded_header(const std::string& name, const std::string& value, Request& request, Strings& notes);
void set_recorded_body(std::string body, Request& request, Strings& notes);

}  // namespace muster::load
