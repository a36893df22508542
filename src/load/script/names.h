#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "load/script/resources.h"
#include "load/script/template.h"

namespace muster::load {

/// How text is written where a template stands.
struct Encoding {
  Escape escape = Escape::none;  ///< For all of it.
  std::string charset;
  Syntax syntax;  ///< Escapes only its values.
};

/// Knows what each {{name}} of one scenario stands for, and where a user keeps its value.
class Names {
 public:
  Names(const Scenario& scenario, Resources& resources);

  /// Parameters and tables are those of the test last entered.
  void enter(const Test& test);

  /// These throw InputError for a name that nothing gives a value.
  void append(Template& to, std::string_view text, Encoding encoding = {});
  Template compile(std::string_view text);

  /// The value of a name, or nothing if nothing can give it one.
  std::optional<Template> look_up(const std::string& name);

  /// Has samples of errors hide `text`, or the values of the names in it.
  void note_secret(std::string_view text);
  const std::vector<Template>& secrets() const { return secrets_; }

  bool is_written(const std::string& name);
  std::uint32_t slot_of(const std::string& variable);

  const std::map<std::string, std::uint32_t>& slots() const { return slots_; }
  /// Nothing if no step uses it.
  std::optional<std::uint32_t> find_slot(const std::string& variable, bool ignore_case) const;

  const std::vector<Rows*>& tables() const { return tables_; }
  /// The tables that have been used since the test was entered, once for each use.
  const std::vector<std::uint32_t>& table_uses() const { return table_uses_; }

 private:
  void note_writes(const std::vector<Step>& steps);
  void note_writes(const Request& request);
  const std::string& spelling(const std::string& name);
  const std::string* parameter(const std::string& name) const;
  void append_expression(Template& to, const std::string& expression, const Encoding& encoding);
  bool append_name(Template& to, const std::string& name, const Encoding& encoding);
  bool find_column(const std::string& name, Template::Part& part);
  [[noreturn]] void refuse(const std::string& name) const;

  Resources& resources_;
  const Test* test_ = nullptr;
  std::set<std::string> written_;
  std::set<std::string> extracted_;
  std::set<std::string> hidden_prefixes_;
  std::set<std::string> expanding_;
  std::map<std::string, std::uint32_t> slots_;
  std::vector<Rows*> tables_;
  std::vector<std::uint32_t> table_uses_;
  StringMap spellings_;  ///< From each variable in lower case to the way in which it was first written.
  std::vector<Template> secrets_;
  std::set<std::string> secret_names_;
  bool noting_secrets_ = false;
};

/// What the names of the hidden fields that are extracted into `variable` start with.
inline std::string hidden_prefix(const std::string& variable) { return "$HIDDEN" + variable + "."; }

}  // namespace muster::load
