#pragma once

// Requests that another tool has recorded, as a test. All of these throw InputError.

#include "load/formats/load_file.h"

namespace muster::load {

LoadPlan read_har(const fs::path& file);

/// `words` start with "curl".
LoadPlan read_curl(const Strings& words);

/// The words of a command as a POSIX shell, or a browser's "Copy as cURL", writes it.
Strings shell_words(std::string_view command);

/// Takes the parts of recorded requests. A secret header or a password becomes an {{env.NAME}}, since a load file is
/// stored with each run.
class Recording {
 public:
  void add_header(const std::string& name, const std::string& value, Request& request);

  /// The "env.NAME" that stands for a secret. `what` names it in a note, as "the password" does.
  std::string variable_for(const std::string& name, const std::string& value, const std::string& what);

  /// Once a request is whole. Other secrets, such as a session's token, get a note.
  void take_passwords_out(Request& request);

  Strings notes;

 private:
  /// Regular expressions for how one kind of text writes a field.
  struct FieldSyntax {
    std::string_view before_name;
    std::string_view after_name;
    std::string_view value;
  };

  std::string without_passwords(std::string text, const FieldSyntax& syntax, std::string_view filter = {});

  std::map<std::string, Strings> values_;  ///< Of each variable's name, so that no server gets another's.
};

void set_recorded_body(std::string body, Request& request);

}  // namespace muster::load
