#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <memory>
#include "formats/data_table.h"
#include "load/script/escaping.h"
#include "load/script/filters.h"

namespace muster::load {

/// The values that one user has.
struct Scope {
  std::vector<std::optional<std::string>> variables;
  std::vector<std::uint32_t> rows;  ///< Its current row of each table.
  std::uint32_t user = 0;           ///< From 1, among all of the scenario's users.
  bool is_new = true;
  std::uint64_t iteration = 0;
};

/// A step cannot be done with the values that this user has. It fails; the run goes on.
class StepError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// This thread's own.
std::mt19937_64& randomness();

/// From 0 to just below 1.
double random_fraction();

/// Text with {{names}} in it, cut into parts once so that filling it in is cheap.
class Template {
 public:
  enum class Kind : std::uint8_t { text, variable, column, user, iteration, is_new, guid, random, now, filtered };

  struct Part {
    Kind kind = Kind::text;
    std::string text;  ///< Or a variable's name, or a GUID's format.
    std::uint32_t slot = 0;
    const DataTable* table = nullptr;
    std::size_t column = 0;
    std::int64_t least = 0;
    std::int64_t most = 0;
    Escape escape = Escape::none;
    std::string charset;
    std::shared_ptr<const Template> unfiltered;
    std::vector<ValueFilter> filters;
  };

  /// These throw StepError.
  void add(Part part);
  void add_text(std::string text) { add({.text = std::move(text)}); }
  void append_to(std::string& out, const Scope& scope) const;
  std::string fill(const Scope& scope) const;

  bool empty() const { return parts_.empty(); }
  bool is_constant() const { return empty() || (parts_.size() == 1 && parts_.front().kind == Kind::text); }

  /// All that comes before its first changing part.
  std::string_view constant_start() const;

  /// Whether any of it comes from the environment, a response or a data file, and so may be a secret.
  bool may_be_secret = false;
  bool has_extracted_value = false;

 private:
  std::vector<Part> parts_;
};

}  // namespace muster::load
