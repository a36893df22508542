#include "load/script/responses/json_value.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

namespace muster::load {
namespace {

// Writing, searching and destroying a value all recurse.
constexpr std::size_t deepest_json = 512;

class JsonBuilder {
 public:
  using Type = JsonValue::Type;

  bool null() { return add(Type::null, "null"); }
  bool boolean(bool value) { return add(Type::boolean, value ? "true" : "false"); }
  // Only a number with a sign comes here.
  bool number_integer(std::int64_t value) { return add(Type::number, value == 0 ? "-0" : std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(Type::number, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return add(Type::number, text); }
  bool string(std::string& text) { return add(Type::string, text); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Type::object); }
  bool start_array(std::size_t /*size*/) { return open(Type::array); }
  bool end_array() { return end_object(); }
  static bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) { return false; }

  bool end_object() {
    open_.pop_back();
    return true;
  }

  bool key(std::string& name) {
    key_ = name;
    return true;
  }

  JsonValue take_root() { return std::move(holder_.items.front()); }

 private:
  bool add(Type type, std::string text) {
    open_.back()->items.push_back({type, std::move(text), std::exchange(key_, {})});
    return true;
  }

  bool open(Type type) {
    add(type, {});
    open_.push_back(&open_.back()->items.back());
    return open_.size() <= deepest_json + 1;
  }

  JsonValue holder_;
  std::vector<JsonValue*> open_{&holder_};
  std::string key_;
};

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  append_json_escaped(out, text);
  out += '"';
}

void append_json(std::string& out, const JsonValue& value) {
  if (value.type == JsonValue::Type::string) return append_quoted(out, value.text);
  if (value.type < JsonValue::Type::array) {
    out += value.text;
    return;
  }
  const bool is_object = value.type == JsonValue::Type::object;
  out += is_object ? '{' : '[';
  for (const JsonValue& item : value.items) {
    if (&item != &value.items.front()) out += ',';
    if (is_object) {
      append_quoted(out, item.key);
      out += ':';
    }
    append_json(out, item);
  }
  out += is_object ? '}' : ']';
}

}  // namespace

std::optional<JsonValue> JsonValue::parse(std::string_view document) {
  JsonBuilder builder;
  if (!nlohmann::json::sax_parse(document, &builder)) return std::nullopt;
  return builder.take_root();
}

const JsonValue* JsonValue::member(std::string_view name) const {
  if (type != Type::object) return nullptr;
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    if (item->key == name) return &*item;
  }
  return nullptr;
}

std::string JsonValue::plain_text() const {
  if (type < Type::array) return text;
  std::string out;
  append_json(out, *this);
  return out;
}

void append_json_escaped(std::string& out, std::string_view text) {
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    if (static_cast<unsigned char>(c) >= ' ') {
      out += c;
    } else {
      out += c == '\n' ? "\\n" : c == '\r' ? "\\r" : c == '\t' ? "\\t" : fmt::format("\\u{:04x}", int{c});
    }
  }
}

}  // namespace muster::load
