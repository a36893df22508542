#pragma once

#include <string>

namespace muster {

/// A PostgreSQL connection URL. It may hold a password, so no message quotes it.
class DatabaseUrl {
 public:
  /// Throws InputError.
  explicit DatabaseUrl(std::string text);

  const std::string& secret_text() const { return text_; }
  bool has_password() const { return has_password_; }

  /// As in "the database muster on db.example:5432".
  const std::string& name() const { return name_; }

 private:
  std::string text_;
  std::string name_;
  bool has_password_ = false;
};

}  // namespace muster
