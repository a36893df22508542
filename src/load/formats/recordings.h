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
  /// `is_exact` is for a web test, whose texts are templates already. Each variable then holds a value as it is
  /// written.
  explicit Recording(bool is_exact = false) : is_exact_(is_exact) {}

  void add_header(const std::string& name, const std::string& value, Request& request);

  /// The "env.NAME" that stands for a secret. `what` names it in a note, as "the password" does.
  std::string variable_for(const std::string& name, const std::string& value, const std::string& what);

  /// Once a request is whole. Other secrets, such as a session's token, get a note.
  void take_passwords_out(Request& request);

  /// The same for a web test's request, with its credentials, fields and dependents.
  void take_secrets_out(Request& request);
  void take_password_out(const std::string& name, std::string& value);

  Strings notes;
  StringMap secrets;  ///< The value of each variable.

 private:
  /// Regular expressions for how one kind of text writes a field.
  struct FieldSyntax {
    std::string_view before_name;
    std::string_view after_name;
    std::string_view value;
  };

  std::string without_passwords(std::string text, const FieldSyntax& syntax, std::string_view filter = {});
  std::string body_without_passwords(std::string body, const std::string& type, bool is_raw);
  void take_passwords_out_of_bytes(Request& request, const std::string& type);
  void replace_secret(const std::string& name, std::string& value, const std::string& what);

  bool is_exact_;
  std::string opening_ = "{{";             ///< Of a placeholder.
  std::map<std::string, Strings> values_;  ///< Of each variable's name, so that no server gets another's.
};

/// Takes the passwords out of a plan's web tests and parameters.
Recording take_secrets_out(LoadPlan& plan);

void set_recorded_body(std::string body, Request& request);

}  // namespace muster::load
