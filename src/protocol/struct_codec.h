#pragma once

// The format of codec.h for any aggregate of numbers, enumerations, strings, containers and other such aggregates.
// An enumeration needs an `is_enumerator` (enumerators.h), and a variant must be an item of a vector.

#include <boost/pfr/core.hpp>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/error.h"
#include "protocol/codec.h"

namespace muster {
namespace codec {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class Key, class Value>
struct MapEntry {
  Key key;
  Value value;
};

/// Follows an alternative that a reader loses nothing by skipping.
inline constexpr protozero::pbf_tag_type ignorable_tag = 1000;

class Writer {
 public:
  template <class T>
  std::string write(const T& message) && {
    protozero::pbf_writer writer(bytes_);
    write_members(writer, message);
    return std::move(bytes_);
  }

 private:
  template <class T>
  void write_field(protozero::pbf_writer& writer, protozero::pbf_tag_type tag, const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      writer.add_double(tag, value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      writer.add_uint64(tag, static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      writer.add_bytes(tag, value);
    } else if constexpr (is_a<T, std::vector>) {
      for (const auto& item : value) write_field(writer, tag, item);
    } else if constexpr (is_a<T, std::map>) {
      for (const auto& [key, mapped] : value)
        write_field(writer, tag, MapEntry<typename T::key_type, typename T::mapped_type>{key, mapped});
    } else if constexpr (is_a<T, std::optional> || is_a<T, std::shared_ptr>) {
      if (value) write_field(writer, tag, *value);
    } else {
      const std::size_t size_before = bytes_.size();
      if constexpr (!std::is_empty_v<T>) {
        protozero::pbf_writer nested(writer, tag);
        write_members(nested, value);
      }
      // protozero drops a nested message that turns out to be empty.
      if (bytes_.size() == size_before) writer.add_bytes(tag, "");
    }
  }

  template <class T>
  void write_alternative(protozero::pbf_writer& writer, std::size_t index, const T& value) {
    write_field(writer, static_cast<protozero::pbf_tag_type>(index + 1), value);
    if constexpr (requires { T::ignorable; }) writer.add_bool(ignorable_tag, T::ignorable);
  }

  template <class T>
  void write_members(protozero::pbf_writer& writer, const T& value) {
    if constexpr (is_a<T, std::variant>) {
      std::visit([&](const auto& alternative) { this->write_alternative(writer, value.index(), alternative); }, value);
    } else {
      boost::pfr::for_each_field(value, [&](const auto& member, std::size_t index) {
        if constexpr (std::is_same_v<decltype(member), const std::string&>) {
          if (member.empty()) return;
        }
        this->write_field(writer, static_cast<protozero::pbf_tag_type>(index + 1), member);
      });
    }
  }

  std::string bytes_;
};

class Reader {
 public:
  template <class T>
  T read(std::string_view bytes) && {
    T message;
    try {
      read_members(Fields(bytes.data(), bytes.size()), message);
    } catch (const protozero::exception&) {
      malformed();
    }
    return message;
  }

 private:
  using Fields = protozero::pbf_reader;
  using WireType = protozero::pbf_wire_type;

  struct UnknownEnumerator : InputError {
    UnknownEnumerator()
        : InputError("a message holds a value that only a newer Muster knows",
                     "upgrade Muster on the machine that reads it; `muster doctor` shows the versions") {}
  };

  // Two bytes can stand for an empty struct of hundreds.
  static constexpr std::size_t most_decoded_bytes = std::size_t{1} << 30;

  // Some structs hold others of their own kind, and whatever walks them recurses.
  static constexpr int deepest_message = 200;

  [[noreturn]] static void malformed() { throw InputError("malformed message"); }

  static Fields& expect(Fields& fields, WireType type) {
    if (fields.wire_type() != type) malformed();
    return fields;
  }

  template <class Enum>
  static Enum enumerator(std::uint64_t number) {
    if (number > std::numeric_limits<std::underlying_type_t<Enum>>::max() || !is_enumerator(static_cast<Enum>(number)))
      throw UnknownEnumerator();
    return static_cast<Enum>(number);
  }

  template <class T>
  void read_field(Fields& fields, T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      value = expect(fields, WireType::fixed64).get_double();
      if (!std::isfinite(value)) malformed();
    } else if constexpr (std::is_enum_v<T>) {
      value = enumerator<T>(expect(fields, WireType::varint).get_uint64());
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(expect(fields, WireType::varint).get_uint64());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = expect(fields, WireType::length_delimited).get_bytes();
    } else if constexpr (is_a<T, std::vector>) {
      read_item(fields, value);
    } else if constexpr (is_a<T, std::map>) {
      MapEntry<typename T::key_type, typename T::mapped_type> entry{};
      read_field(fields, entry);
      value.emplace(std::move(entry.key), std::move(entry.value));
    } else if constexpr (is_a<T, std::optional>) {
      read_field(fields, value.emplace());
    } else if constexpr (is_a<T, std::shared_ptr>) {
      value = std::make_shared<typename T::element_type>();
      read_field(fields, *value);
    } else {
      if (++depth_ > deepest_message) throw InputError("a message is over the limit of 200 levels of nesting");
      read_members(expect(fields, WireType::length_delimited).get_message(), value);
      --depth_;
    }
  }

  template <class Item>
  void read_item(Fields& fields, std::vector<Item>& items) {
    decoded_bytes_ += sizeof(Item);
    if (decoded_bytes_ > most_decoded_bytes) throw InputError("a message is over the limit of 1 GiB once decoded");
    if constexpr (is_a<Item, std::variant>) {
      if (!read_variant(expect(fields, WireType::length_delimited).get_message(), items.emplace_back()))
        items.pop_back();
    } else {
      read_field(fields, items.emplace_back());
    }
  }

  /// False if it is to be skipped.
  template <class T>
  bool read_variant(Fields fields, T& value) {
    bool is_read = false;
    bool is_ignorable = false;
    bool has_unknown_enumerator = false;
    const int depth = depth_;
    if (fields.length() == 0) malformed();
    while (fields.next()) {
      if (fields.tag() == ignorable_tag) {
        read_field(fields, is_ignorable);
      } else if (fields.tag() > std::variant_size_v<T>) {
        fields.skip();
      } else {
        try {
          is_read = read_alternative(fields, value, std::make_index_sequence<std::variant_size_v<T>>());
        } catch (const UnknownEnumerator&) {
          is_read = false;
          has_unknown_enumerator = true;
          depth_ = depth;
        }
      }
    }
    if (!is_read && !is_ignorable && !SkipWatch::tell_of_skip() && has_unknown_enumerator) throw UnknownEnumerator();
    return is_read;
  }

  template <class T, std::size_t... Index>
  bool read_alternative(Fields& fields, T& value, std::index_sequence<Index...> /*all*/) {
    return ((fields.tag() == Index + 1 && (read_field(fields, value.template emplace<Index>()), true)) || ...);
  }

  template <class T, std::size_t... Index>
  bool read_member(Fields& fields, T& value, std::index_sequence<Index...> /*all*/) {
    return ((fields.tag() == Index + 1 && (read_field(fields, boost::pfr::get<Index>(value)), true)) || ...);
  }

  template <class T>
  void read_members([[maybe_unused]] Fields fields, T& value) {
    static_assert(!is_a<T, std::variant>, "a variant must be an item of a vector, so that it can be skipped");
    if constexpr (!std::is_empty_v<T>) {
      while (fields.next()) {
        if (!read_member(fields, value, std::make_index_sequence<boost::pfr::tuple_size_v<T>>())) fields.skip();
      }
    }
  }

  std::size_t decoded_bytes_ = 0;
  int depth_ = 0;
};

}  // namespace codec

template <class Struct>
std::string encode_struct(const Struct& value) {
  return codec::Writer().write(value);
}

/// Throws InputError.
template <class Struct>
Struct decode_struct(std::string_view bytes) {
  return codec::Reader().read<Struct>(bytes);
}

}  // namespace muster
