#include "formats/toml_table.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.h"
#include "formats/nesting.h"

namespace muster {
namespace {

constexpr std::uintmax_t most_bytes = std::uintmax_t{16} << 20;

std::optional<std::string> as_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  return std::nullopt;
}

}  // namespace

struct TomlTable::Node {
  std::shared_ptr<const toml::table> document;
  std::string file;
  const toml::table& table;
};

TomlTable TomlTable::load(const fs::path& file) {
  const std::string text = read_text_file(file, most_bytes);
  check_toml_nesting(text, file.string());
  try {
    const auto document = std::make_shared<const toml::table>(toml::parse(text));
    return TomlTable(std::make_shared<Node>(Node{document, file.string(), *document}));
  } catch (const toml::parse_error& error) {
    const std::string cause(error.description());
    throw InputError(fmt::format("{}:{}: {}", file.string(), error.source().begin.line, cause),
                     contains(cause, "escape") ? "write a path with / or in 'single quotes'"
                                               : R"(TOML is written key = "text", key = 3 or key = ["a", "b"])");
  }
}

bool TomlTable::has(const std::string& key) const { return node_->table.contains(key); }

Strings TomlTable::keys() const {
  Strings keys;
  for (const auto& [key, value] : node_->table) keys.emplace_back(key.str());
  return keys;
}

void TomlTable::allow(const Strings& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::count(known, key) == 0) fail(key, fmt::format("unknown key \"{}\"", key), suggestion(key, known));
  }
}

void TomlTable::require(const std::string& key) const {
  if (!has(key)) fail(key, fmt::format("this entry needs \"{}\"", key));
}

std::optional<std::string> TomlTable::text(const std::string& key) const {
  if (!has(key)) return std::nullopt;
  const auto* text = node_->table[key].as_string();
  if (text == nullptr) fail(key, key + " must be text", "put it in quotes");
  return text->get();
}

std::optional<bool> TomlTable::flag(const std::string& key) const {
  if (!has(key)) return std::nullopt;
  const auto* flag = node_->table[key].as_boolean();
  if (flag == nullptr) fail(key, key + " must be true or false", "write it without quotes");
  return flag->get();
}

std::optional<Seconds> TomlTable::duration(const std::string& key) const {
  if (!has(key)) return std::nullopt;
  const std::optional<std::string> text = as_text(node_->table.at(key));
  if (!text) fail(key, key + " must be a duration", R"(write "500ms", "2s" or "10m")");
  Seconds duration = 0;
  at(key, [&] { duration = parse_duration(*text); });
  return duration;
}

std::optional<std::int32_t> TomlTable::integer(const std::string& key, std::int32_t least, std::int32_t most) const {
  if (!has(key)) return std::nullopt;
  const auto* number = node_->table[key].as_integer();
  if (number == nullptr || number->get() < least || number->get() > most) {
    fail(key, fmt::format("{} must be a whole number from {} to {}", key, least, most), "write it without quotes");
  }
  return static_cast<std::int32_t>(number->get());
}

std::optional<double> TomlTable::number(const std::string& key, double least, double most) const {
  if (!has(key)) return std::nullopt;
  const std::optional<double> number = node_->table[key].value<double>();
  if (!number || !(*number >= least && *number <= most)) {
    fail(key, fmt::format("{} must be a number from {} to {:.0f}", key, least, most), "write it without quotes");
  }
  return number;
}

bool TomlTable::is_number(const std::string& key) const { return node_->table[key].is_number(); }

bool TomlTable::is_integer(const std::string& key) const { return node_->table[key].is_integer(); }

bool TomlTable::is_list(const std::string& key) const { return node_->table[key].is_array(); }

Strings TomlTable::texts(const std::string& key) const {
  Strings texts;
  const auto add = [&](const toml::node& node) {
    const std::optional<std::string> text = as_text(node);
    if (!text) fail(key, key + " must be text, or a list of text", "put each value in quotes");
    texts.push_back(*text);
  };
  if (const toml::array* list = node_->table[key].as_array()) {
    for (const toml::node& item : *list) add(item);
  } else if (has(key)) {
    add(node_->table.at(key));
  }
  return texts;
}

StringMap TomlTable::text_table(const std::string& key) const {
  StringMap values;
  const std::optional<TomlTable> inner = key.empty() ? *this : table(key);
  if (!inner) return values;
  for (const std::string& name : inner->keys()) {
    if (inner->is_list(name)) inner->fail(name, name + " must have one value");
    values[name] = inner->texts(name).front();
  }
  return values;
}

std::optional<TomlTable> TomlTable::table(const std::string& key) const {
  if (!has(key)) return std::nullopt;
  const toml::table* inner = node_->table[key].as_table();
  if (inner == nullptr) fail(key, key + " must be a table", fmt::format("write [{0}], or {0} = {{ name = ... }}", key));
  return TomlTable(std::make_shared<Node>(Node{node_->document, node_->file, *inner}));
}

std::vector<TomlTable> TomlTable::tables(const std::string& key) const {
  std::vector<TomlTable> tables;
  if (!has(key)) return tables;
  const toml::array* list = node_->table[key].as_array();
  if (list == nullptr || !(list->empty() || list->is_array_of_tables())) {
    fail(key, key + " must be a list of tables", fmt::format("write [[{}]], with two brackets, above each", key));
  }
  for (const toml::node& item : *list) {
    tables.push_back(TomlTable(std::make_shared<Node>(Node{node_->document, node_->file, *item.as_table()})));
  }
  return tables;
}

std::vector<std::variant<std::string, TomlTable>> TomlTable::names_or_tables(const std::string& key) const {
  std::vector<std::variant<std::string, TomlTable>> items;
  const auto add = [&](const toml::node& item) {
    if (const toml::table* inner = item.as_table()) {
      items.emplace_back(TomlTable(std::make_shared<Node>(Node{node_->document, node_->file, *inner})));
    } else if (const auto* name = item.as_string()) {
      items.emplace_back(name->get());
    } else {
      fail(key, key + " must be a list of names or tables");
    }
  };
  if (const toml::array* list = node_->table[key].as_array()) {
    for (const toml::node& item : *list) add(item);
  } else if (has(key)) {
    add(node_->table.at(key));
  }
  return items;
}

void TomlTable::at(const std::string& key, const std::function<void()>& interpret) const {
  try {
    interpret();
  } catch (const InputError& error) {
    fail(key, error.what(), error.hint());
  }
}

std::string TomlTable::place(const std::string& key) const {
  const toml::node& node = has(key) ? node_->table.at(key) : node_->table;
  return fmt::format("{}:{}", node_->file, std::max(node.source().begin.line, 1U));
}

void TomlTable::fail(const std::string& key, const std::string& message, const std::string& hint) const {
  throw InputError(fmt::format("{}: {}", place(key), message), hint);
}

}  // namespace muster
