#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace muster::load {

enum class Escape : std::uint8_t { none, url, form, header, json };

/// Throws StepError for a value that a header cannot hold.
void append_escaped(std::string& out, std::string_view value, Escape escape);

/// Follows the fixed text of a template, to know how a value must be escaped where it stands.
class Syntax {
 public:
  enum class Kind : std::uint8_t { plain, url, json, form };

  Syntax() = default;
  explicit Syntax(Kind kind) : kind_(kind) {}
  static Syntax of_content_type(std::string_view type);

  void read(std::string_view text);
  Escape escape_for_value() const;
  bool expects_json_value() const { return kind_ == Kind::json && !inside_; }

 private:
  Kind kind_ = Kind::plain;
  bool inside_ = false;  ///< A JSON string, or the path or query of a URL.
  bool after_backslash_ = false;
};

}  // namespace muster::load
