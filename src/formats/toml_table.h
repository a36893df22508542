#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "base/time.h"

namespace muster {

/// A table of a TOML file, read strictly. Each InputError names the file and the line.
class TomlTable {
 public:
  static TomlTable load(const fs::path& file);

  bool has(const std::string& key) const;
  Strings keys() const;

  /// Refuses any other key.
  void allow(const Strings& known) const;
  void require(const std::string& key) const;

  std::optional<std::string> text(const std::string& key) const;
  std::optional<bool> flag(const std::string& key) const;
  std::optional<Seconds> duration(const std::string& key) const;
  std::optional<std::int32_t> integer(const std::string& key, std::int32_t least, std::int32_t most) const;
  std::optional<double> number(const std::string& key, double least, double most) const;
  bool is_number(const std::string& key) const;
  bool is_integer(const std::string& key) const;

  /// A list, or one value standing for a list of one. Whole numbers and booleans count as their text.
  Strings texts(const std::string& key) const;
  bool is_list(const std::string& key) const;

  /// A table whose values are all single; with no key, this one.
  StringMap text_table(const std::string& key = {}) const;
  std::optional<TomlTable> table(const std::string& key) const;
  std::vector<TomlTable> tables(const std::string& key) const;

  /// A list in which a bare name stands for a table that has no more to say.
  std::vector<std::variant<std::string, TomlTable>> names_or_tables(const std::string& key) const;

  /// Runs `interpret`, and gives an InputError from it the place of `key`.
  void at(const std::string& key, const std::function<void()>& interpret) const;

  /// "muster.toml:12", for `key` or else for the table.
  std::string place(const std::string& key = {}) const;
  [[noreturn]] void fail(const std::string& key, const std::string& message, const std::string& hint = {}) const;

 private:
  struct Node;

  explicit TomlTable(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace muster
