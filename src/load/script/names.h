#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "load/script/resources.h"
#include "load/script/template.h"

namespace muster::load {

/// Knows what each {{name}} of one scenario stands for, and where a user keeps its value.
class Names {
 public:
  Names(const Scenario& scenario, Resources& resources);

  /// Parameters and tables are those of the test last entered.
  void enter(const Test& test);

  /// These throw InputError for a name that nothing gives a value.
  void append(Template& to, std::string_view text, Template::Escape escape = {}, const std::string& charset = {});
  Template compile(std::string_view text);

  /// The value of a name, or nothing if nothing can give it one.
  std::optional<Template> look_up(const std::string& name);

  bool is_written(const std::string& name) const;
  std::uint32_t slot_of(const std::string& variable);

  const std::map<std::string, std::uint32_t>& slots() const { return slots_; }
  const std::vector<Rows*>& tables() const { return tables_; }
  const std::set<std::uint32_t>& tables_of_test() const { return tables_of_test_; }

 private:
  void note_writes(const std::vector<Step>& steps);
  void note_writes(const Request& request);
  bool append_name(Template& to, const std::string& name, Template::Part part);
  bool find_column(const std::string& name, Template::Part& part);
  [[noreturn]] void refuse(const std::string& name) const;

  const Scenario& scenario_;
  Resources& resources_;
  const Test* test_ = nullptr;
  std::set<std::string> written_;
  std::set<std::string> hidden_prefixes_;
  std::set<std::string> expanding_;
  std::map<std::string, std::uint32_t> slots_;
  std::vector<Rows*> tables_;
  std::set<std::uint32_t> tables_of_test_;
};

/// What the names of the hidden fields that are extracted into `variable` start with.
inline std::string hidden_prefix(const std::string& variable) { return "$HIDDEN" + variable + "."; }

}  // namespace muster::load
