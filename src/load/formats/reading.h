#pragma once

// What the readers of load tests share.

#include <string>
#include <vector>

#include "formats/toml_table.h"
#include "formats/visual_studio/setting.h"
#include "load/formats/load_file.h"

namespace muster::load {

enum class ValidationLevel : std::uint8_t { low, medium, high };

/// The state of reading one load test, with all the files that it includes.
class Reading {
 public:
  explicit Reading(const Overrides& given) : overrides(given) {}

  /// Refusals are gathered, so that one message names all that stands in the way.
  void refuse_custom(const std::string& place, const std::string& what);
  void refuse_unsupported(const std::string& place, const std::string& what);
  bool has_file(const std::string& place, const std::string& file);
  void throw_refusals() const;

  /// Guards against a file that includes itself.
  void open(const std::string& place, const std::string& file);
  void close() { open_files_.pop_back(); }

  const Overrides& overrides;
  ValidationLevel level = ValidationLevel::high;
  Strings notes;
  Strings used;
  std::string proxy;  ///< That of its web tests.

 private:
  Strings refusals_;
  Strings open_files_;
  bool met_custom_ = false;
};

void add_once(Strings& lines, const std::string& line);

/// With one scenario.
LoadPlan plan_for(Test test);

/// Replaces any of the same name.
void set_parameter(Test& test, const std::string& name, const std::string& value);

/// The cap on users when a scenario gives none.
std::uint32_t usual_users(double rate);

/// Has every threshold abort the run, but for those that say so themselves or cannot.
void abort_on_thresholds(LoadPlan& plan, Seconds after_s);

/// An absolute path, unless it holds an {{env.NAME}} and so is one on the agent.
std::string path_or_variable(const fs::path& folder, const std::string& written);

LoadFile read_toml(const fs::path& file, Reading& reading);
LoadPlan read_loadtest(const fs::path& file, Reading& reading);

/// `place` is where the file was named. A missing file is refused, and gives a test with no steps.
Test read_webtest(const std::string& place, const std::string& file, Reading& reading);

/// The keys with which a TOML table describes a test.
const Strings& test_keys();

/// `test` holds what it inherits.
Test read_test(const TomlTable& table, Test test, const fs::path& folder, Reading& reading);
std::vector<Table> read_tables(const TomlTable& table, const fs::path& folder);
std::vector<Field> read_fields(const TomlTable& table, const std::string& key, const fs::path& folder);

/// Adds the steps of `included` to `steps`, and its parameters and tables to `test`.
void include(Test included, Test& test, std::vector<Step>& steps);

/// A rule of a .webtest or .loadtest: a .NET class and its parameters.
class NetRule {
 public:
  explicit NetRule(const visual_studio::Setting& rule);

  const std::string& full_name() const { return full_name_; }

  /// Empty for a class that is not Microsoft's.
  std::string name() const;
  std::string text(const std::string& parameter) const;
  bool flag(const std::string& parameter, bool otherwise = false) const;
  double number(const std::string& parameter, double otherwise = 0) const;

  const visual_studio::Setting element;

 private:
  std::string full_name_;
  StringMap parameters_;
};

/// An attribute that may be fractional, and is never negative.
double amount_in(const visual_studio::Setting& element, const char* attribute, double otherwise = 0);

/// The Name and Value of each element at `path`.
StringMap pairs_in(const visual_studio::Setting& element, std::string_view path);

/// These give nothing for a rule that is custom code.
std::optional<Extraction> extraction_from(const NetRule& rule);
std::optional<Check> condition_from(const NetRule& rule);
std::optional<Step> step_from_plugin(const NetRule& rule);

/// No checks for a rule that has nothing to say of this request.
std::optional<std::vector<Check>> checks_from(const NetRule& rule, const visual_studio::Setting& request);

}  // namespace muster::load
