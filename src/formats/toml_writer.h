#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/time.h"

namespace muster {

/// `text` as a TOML string, with its quotes.
std::string toml_text(const std::string& text);

/// Writes the keys of one table in the order given, which toml++'s own tables do not keep. A key that has its `usual`
/// value, or is empty, is left out.
class TomlWriter {
 public:
  /// `value` is already TOML.
  TomlWriter& raw(std::string_view key, const std::string& value);

  TomlWriter& text(std::string_view key, std::string_view value, std::string_view usual = {});
  TomlWriter& texts(std::string_view key, const Strings& values) { return list(key, values, toml_text); }
  TomlWriter& number(std::string_view key, double value, double usual = 0);
  TomlWriter& flag(std::string_view key, bool value, bool usual = false);
  TomlWriter& duration(std::string_view key, Seconds value, Seconds usual = 0);
  TomlWriter& table(std::string_view key, const TomlWriter& inner);
  TomlWriter& table(std::string_view key, const StringMap& values);

  /// `write` gives an item as TOML.
  template <class Item, class Write>
  TomlWriter& list(std::string_view key, const std::vector<Item>& items, Write write) {
    Strings written;
    written.reserve(items.size());
    for (const Item& item : items) written.push_back(write(item));
    return raw_list(key, written);
  }

  std::string in_line() const;
  std::string in_lines() const;

 private:
  TomlWriter& raw_list(std::string_view key, const Strings& items);

  Strings pairs_;
};

}  // namespace muster
