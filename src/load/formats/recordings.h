#pragma once

// Requests that another tool has recorded, as a test. All of these throw InputError.

#include "load/formats/load_file.h"

namespace muster::load {

LoadPlan read_har(const fs::path& file);

/// `words` start with "curl".
LoadPlan read_curl(const Strings& words);

/// The words of a command as a POSIX shell, or a browser's "Copy as cURL", writes it.
Strings shell_words(std::string_view command);

/// Takes the parts of recorded requests. A secret header becomes an {{env.NAME}}, since a load file is stored with each
/// run.
class Recording {
 public:
  void add_header(const std::string& name, const std::string& value, Request& request);

  /// Once a request is whole.
  void note_secrets_left_in(const Request& request);

  Strings notes;

 private:
  std::map<std::string, Strings> values_;  ///< Of each secret header, so that no server gets another's.
};

void set_recorded_body(std::string body, Request& request);

}  // namespace muster::load
