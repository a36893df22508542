// Prints the Protocol Buffers schema of what the codec writes. scripts/lib/schema.py compares it with the locked one.

#include <fmt/core.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cctype>

#include "protocol/member_names.h"
#include "protocol/struct_codec.h"

namespace muster {
namespace {

using boost::mp11::mp_for_each;
using codec::is_a;

constexpr std::string_view preamble =
    R"(// All that Muster sends and stores. `scripts/schema` generates this from the C++ structs: do not edit it.
// Text is `bytes`, since a path or a test's output need not be UTF-8.

syntax = "proto2";

package muster;
)";

/// "Load_Sample" for muster::load::Sample.
std::string schema_name(const std::type_info& type) {
  const std::string full = boost::core::demangle(type.name());
  return (full.starts_with("muster::load::") ? "Load_" : "") + full.substr(full.rfind(':') + 1);
}

std::string snake_case(std::string_view name) {
  std::string text;
  for (const unsigned char letter : name) {
    if (std::isupper(letter) != 0 && !text.empty() && !text.ends_with('_')) text += '_';
    text += static_cast<char>(std::tolower(letter));
  }
  return text;
}

template <class T>
std::string default_option(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    if (value != T{}) return fmt::format(" [default = {}]", boost::describe::enum_to_string(value, ""));
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (value != T{}) return fmt::format(" [default = {}]", value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (!value.empty()) return fmt::format(" [default = \"{}\"]", value);
  }
  return "";
}

class Schema {
 public:
  template <class T>
  void add_root() {
    const std::string name = type_name<T>();
    roots_ += fmt::format("  optional {} {} = {};\n", name, snake_case(name), ++root_count_);
  }

  void print() const {
    fmt::print("{}\n// Never sent itself: it lists the types that are encoded whole.\nmessage Roots {{\n{}}}\n",
               preamble, roots_);
    for (const auto& [name, body] : bodies_) fmt::print("\nmessage {} {{\n{}}}\n", name, body);
  }

 private:
  template <class T>
  std::string type_name() {
    if constexpr (std::is_same_v<T, bool>) {
      return "bool";
    } else if constexpr (std::is_floating_point_v<T>) {
      return "double";
    } else if constexpr (std::is_integral_v<T>) {
      return fmt::format("{}int{}", std::is_signed_v<T> ? "" : "u", sizeof(T) > 4 ? 64 : 32);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return "bytes";
    } else if constexpr (std::is_enum_v<T>) {
      return define(schema_name(typeid(T)), &Schema::enum_body<T>) + ".Value";
    } else if constexpr (is_a<T, std::variant>) {
      return define(std::string(variant_name(static_cast<const T*>(nullptr))), &Schema::variant_body<T>);
    } else if constexpr (is_a<T, std::map>) {
      std::string name =
          snake_case(labelled_type<typename T::key_type>() + "_to_" + labelled_type<typename T::mapped_type>());
      std::ranges::replace(name, ' ', '_');
      return define("Entry_" + without_optional(name), &Schema::entry_body<T>);
    } else {
      return define(schema_name(typeid(T)), &Schema::struct_body<T>);
    }
  }

  static std::string without_optional(std::string name) {
    constexpr std::string_view label = "optional_";
    for (std::size_t at = name.find(label); at != std::string::npos; at = name.find(label))
      name.erase(at, label.size());
    return name;
  }

  template <class T>
  std::string labelled_type() {
    if constexpr (is_a<T, std::vector>) {
      return "repeated " + type_name<typename T::value_type>();
    } else if constexpr (is_a<T, std::map>) {
      return "repeated " + type_name<T>();
    } else if constexpr (is_a<T, std::optional> || is_a<T, std::shared_ptr>) {
      return "optional " + type_name<std::remove_cvref_t<decltype(*std::declval<T>())>>();
    } else {
      return "optional " + type_name<T>();
    }
  }

  std::string define(const std::string& name, std::string (Schema::*make_body)()) {
    if (const auto [body, is_new] = bodies_.try_emplace(name); is_new) body->second = (this->*make_body)();
    return name;
  }

  /// In a message of its own, since enumerators share the scope of their enumeration.
  template <class T>
  std::string enum_body() {
    std::map<int, std::string> names;
    mp_for_each<boost::describe::describe_enumerators<T>>(
        [&](auto enumerator) { names[static_cast<int>(enumerator.value)] = enumerator.name; });
    std::string body = "  enum Value {\n";
    for (const auto& [number, name] : names) body += fmt::format("    {} = {};\n", name, number);
    return body + "  }\n";
  }

  template <class T>
  std::string variant_body() {
    std::string body = "  oneof kind {\n";
    int number = 0;
    mp_for_each<boost::mp11::mp_rename<boost::mp11::mp_transform<std::type_identity, T>, boost::mp11::mp_list>>(
        [&]<class Alternative>(std::type_identity<Alternative>) {
          const std::string name = type_name<Alternative>();
          body += fmt::format("    {} {} = {};\n", name, snake_case(name), ++number);
        });
    return body + fmt::format("  }}\n  optional bool ignorable = {};\n", codec::ignorable_tag);
  }

  template <class T>
  std::string entry_body() {
    return fmt::format("  {} key = 1;\n  {} value = 2;\n", labelled_type<typename T::key_type>(),
                       labelled_type<typename T::mapped_type>());
  }

  template <class T>
  std::string struct_body() {
    std::string body;
    if constexpr (!std::is_empty_v<T>) {
      static_assert(boost::describe::has_describe_members<T>::value, "name this struct in protocol/member_names.h");
      using Members = boost::describe::describe_members<T, boost::describe::mod_public>;
      static_assert(boost::mp11::mp_size<Members>::value == boost::pfr::tuple_size_v<T>,
                    "name each member of this struct in protocol/member_names.h");
      // Names are found by address, so they follow members that change places.
      const T example{};
      std::map<const void*, std::string> names;
      mp_for_each<Members>([&](auto member) { names[&(example.*member.pointer)] = member.name; });
      boost::pfr::for_each_field(example, [&]<class Member>(const Member& member, std::size_t index) {
        body += fmt::format("  {} {} = {}{};\n", labelled_type<Member>(), names.at(&member), index + 1,
                            default_option(member));
      });
    }
    return body;
  }

  std::map<std::string, std::string> bodies_;
  std::string roots_;
  int root_count_ = 0;
};

}  // namespace

void print_schema() {
  Schema schema;
#define MUSTER_ADD_ROOT(Type) schema.add_root<Type>();
  MUSTER_FOR_EACH_MESSAGE(MUSTER_ADD_ROOT)
  schema.print();
}

}  // namespace muster

int main() { muster::print_schema(); }  // NOLINT(bugprone-exception-escape)
