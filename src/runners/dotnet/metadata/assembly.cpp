#include "runners/dotnet/metadata/assembly.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "runners/dotnet/metadata/metadata.h"

namespace muster::dotnet {
namespace {

// How signatures and attribute values spell types.
enum Element : std::uint8_t {
  boolean = 0x02,
  int32 = 0x08,
  text = 0x0E,
  value_type = 0x11,
  class_type = 0x12,
  generic_instance = 0x15,
  array = 0x1D,
  system_type = 0x50,
  enumeration = 0x55,
};

/// Bounds the nesting of types, so that a damaged file cannot loop.
constexpr int deepest_nesting = 64;

class AssemblyReader {
 public:
  explicit AssemblyReader(std::string_view bytes) : metadata_(bytes) {}

  Assembly read() {
    for (const Row row : all(Table::assembly_ref)) assembly_.references.emplace(metadata_.text(row, 6));
    for (const Row row : all(Table::nested_class)) enclosing_[metadata_.link(row, 0).number] = metadata_.link(row, 1);
    for (const Row row : all(Table::type_def)) {
      Type& type = assembly_.types[name_of(row).name];
      // Types that differ only in their number of type parameters share an entry.
      if (TypeName base = name_of(metadata_.link(row, 3));
          type.base.name.empty() || type.base.name == "System.Object") {
        type.base = std::move(base);
      }
      types_.push_back(&type);
      first_methods_.push_back(metadata_.link(row, 5).number);
    }
    for (const Row row : all(Table::interface_impl)) {
      type_at(metadata_.link(row, 0)).interfaces.push_back(name_of(metadata_.link(row, 1)).name);
    }
    for (const Row row : all(Table::custom_attribute)) read_attribute(row);
    return std::move(assembly_);
  }

 private:
  std::vector<Row> all(Table table) const {
    std::vector<Row> rows;
    for (std::uint32_t number = 1; number <= metadata_.rows(table); ++number) rows.push_back({table, number});
    return rows;
  }

  Type& type_at(Row row) const {
    if (row.number == 0 || row.number > types_.size()) throw InputError("its list of types is damaged");
    return *types_[row.number - 1];
  }

  Row owner_of(Row method) const {
    const auto next = std::ranges::upper_bound(first_methods_, method.number);
    return {Table::type_def, static_cast<std::uint32_t>(next - first_methods_.begin())};
  }

  TypeName name_of(Row row, int depth = 0) const {
    if (row.number == 0 || depth > deepest_nesting) return {};
    if (row.table == Table::type_spec) {
      ByteReader signature(metadata_.blob(row, 0));
      if (signature.number(1) != generic_instance) return {};
      signature.take(1);
      return name_of(Metadata::type_link(signature), depth + 1);
    }
    if (row.table != Table::type_def && row.table != Table::type_ref) return {};

    TypeName type{.name = std::string(metadata_.text(row, 2))};
    if (row.table == Table::type_ref) {
      const Row scope = metadata_.link(row, 0);
      if (scope.table == Table::assembly_ref) type.assembly = metadata_.text(scope, 6);
      if (scope.table == Table::type_ref) type = name_of(scope, depth + 1);
    } else if (const auto outer = enclosing_.find(row.number); outer != enclosing_.end()) {
      type = name_of(outer->second, depth + 1);
    }
    const std::string_view own = metadata_.text(row, 1);
    type.name += (type.name.empty() ? "" : ".") + std::string(own.substr(0, own.find('`')));
    return type;
  }

  void read_attribute(Row row) {
    const Row constructor = metadata_.link(row, 1);
    const bool is_foreign = constructor.table == Table::member_ref;
    const Row type = is_foreign ? metadata_.link(constructor, 0) : owner_of(constructor);
    Attribute attribute{.type = name_of(type)};
    assembly_.attributes_used.insert(attribute.type.name);

    const Row parent = metadata_.link(row, 0);
    const bool on_assembly = parent.table == Table::assembly;
    if (!on_assembly && attribute.type.name.starts_with("System.")) return;  // The compiler's own, and very many.
    if (type.table == Table::type_spec) read_type_argument(ByteReader(metadata_.blob(type, 0)), attribute);
    read_arguments(ByteReader(metadata_.blob(constructor, is_foreign ? 2 : 4)), ByteReader(metadata_.blob(row, 2)),
                   attribute);
    if (on_assembly) {
      assembly_.attributes.push_back(std::move(attribute));
    } else if (parent.table == Table::type_def) {
      type_at(parent).attributes.push_back(std::move(attribute));
    } else if (parent.table == Table::method_def) {
      type_at(owner_of(parent)).methods[std::string(metadata_.text(parent, 3))].push_back(std::move(attribute));
    }
  }

  /// The T of `[DependsOn<T>]`.
  void read_type_argument(ByteReader signature, Attribute& attribute) const {
    signature.take(2);
    Metadata::type_link(signature);
    signature.compressed_number();
    if (signature.peek() == generic_instance) signature.take(1);
    if (signature.number(1) == class_type) attribute.types.push_back(name_of(Metadata::type_link(signature)).name);
  }

  /// Stops at the first value that no scheduling attribute would have.
  void read_arguments(ByteReader signature, ByteReader values, Attribute& attribute) const {
    try {
      values.take(2);
      signature.take(1);
      std::uint32_t parameters = signature.compressed_number();
      signature.take(1);
      for (; parameters > 0; --parameters) {
        if (!read_argument(signature, values, attribute)) return;
      }
      for (std::uint32_t named = values.number(2); named > 0; --named) {
        if (!read_named_argument(values, attribute)) return;
      }
    } catch (const InputError&) {
      // An enumeration's width is written in the assembly that defines it. A guess that is wrong ends here.
      attribute.named.clear();
    }
  }

  bool read_argument(ByteReader& signature, ByteReader& values, Attribute& attribute) const {
    const bool is_array = signature.peek() == array;
    if (is_array) signature.take(1);
    const std::uint32_t element = signature.number(1);
    if (element == class_type || element == value_type) Metadata::type_link(signature);
    std::uint32_t count = is_array ? values.number(4) : 1;
    for (count = count == UINT32_MAX ? 0 : count; count > 0; --count) {
      if (element == text) {
        attribute.texts.push_back(read_text(values));
      } else if (element == class_type) {
        const std::string type = read_text(values);
        if (!is_array) attribute.types.push_back(plain_type_name(type));
      } else if (element == boolean || element == int32 || element == value_type) {
        attribute.numbers.push_back(values.number(element == boolean ? 1 : 4));
      } else {
        return false;
      }
    }
    return true;
  }

  static bool read_named_argument(ByteReader& values, Attribute& attribute) {
    values.take(1);  // Whether it is a field or a property.
    const std::uint32_t element = values.number(1);
    if (element == enumeration) read_text(values);
    const bool is_text = element == text || element == system_type;
    if (!is_text && element != boolean && element != int32 && element != enumeration) return false;
    const std::string name = read_text(values);
    attribute.named[name] = is_text ? read_text(values) : std::to_string(values.number(element == boolean ? 1 : 4));
    return true;
  }

  static std::string read_text(ByteReader& values) {
    const bool is_null = values.peek() == 0xFF;
    const std::string_view bytes = values.take(is_null ? 1 : values.compressed_number());
    return is_null ? "" : std::string(bytes);
  }

  Metadata metadata_;
  Assembly assembly_;
  std::vector<Type*> types_;
  std::vector<std::uint32_t> first_methods_;
  std::map<std::uint32_t, Row> enclosing_;
};

}  // namespace

Assembly parse_assembly(std::string_view bytes) {
  Assembly assembly = AssemblyReader(bytes).read();
  assembly.architecture = Metadata::architecture(bytes);
  return assembly;
}

Assembly read_assembly(const fs::path& file) {
  const std::string bytes = read_file(file);
  try {
    return parse_assembly(bytes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), error.what()), "build it again");
  }
}

std::string plain_type_name(std::string_view name) {
  std::string plain;
  int depth = 0;
  bool in_arity = false;
  for (const char letter : name) {
    if (depth == 0 && (letter == ',' || letter == '(')) break;
    if (letter == '<' || letter == '[') ++depth;
    if (depth == 0) {
      in_arity = letter == '`' || (in_arity && letter >= '0' && letter <= '9');
      if (!in_arity) plain += letter == '+' ? '.' : letter;
    }
    if (letter == '>' || letter == ']') --depth;
  }
  return plain;
}

}  // namespace muster::dotnet
