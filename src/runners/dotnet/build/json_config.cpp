#include "runners/dotnet/build/json_config.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/nesting.h"

namespace muster::dotnet {
namespace {

/// The length of the string or the comment that `text` starts with, or else 1.
std::size_t piece_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (!text.starts_with('"')) return 1;
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

std::string without_trailing_commas(std::string text) {
  std::size_t comma = std::string::npos;
  for (std::size_t place = 0; place < text.size(); place += piece_length(std::string_view(text).substr(place))) {
    const char letter = text[place];
    if (comma != std::string::npos && (letter == '}' || letter == ']')) text[comma] = ' ';
    if (letter != '/' && !trim({&letter, 1}).empty()) comma = letter == ',' ? place : std::string::npos;
  }
  return text;
}

}  // namespace

JsonConfig read_json_config(const fs::path& file) {
  if (!fs::is_regular_file(file)) return nullptr;
  const std::string text = read_file(file);
  check_json_nesting(text, file.string());
  return JsonConfig::parse(without_trailing_commas(text), nullptr, false, true);
}

std::string value_at(const JsonConfig& root, std::string_view path) {
  const JsonConfig* node = &root;
  for (const std::string& key : split(path, '.')) {
    if (!node->is_object()) return {};
    const JsonConfig* child = nullptr;
    for (const auto& item : node->items()) {
      if (equal_ignoring_case(item.key(), key)) child = &item.value();
    }
    if (child == nullptr || child->is_null()) return {};
    node = child;
  }
  return node->is_string() ? node->get<std::string>() : node->dump();
}

}  // namespace muster::dotnet
