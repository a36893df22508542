// ECMA-335: partition II has the rows (22), signatures (23.2) and methods (25.4), and partition III the instructions.

#include "reuse/code/assembly_text.h"

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/error.h"

namespace muster::reuse {
namespace {

using dotnet::ByteReader;
using dotnet::Metadata;
using dotnet::Row;
using dotnet::Table;

constexpr int deepest = 200;

class Descent {
 public:
  explicit Descent(int& depth) : depth_(depth) {
    if (++depth_ > deepest) throw InputError("the assembly refers to itself in a circle");
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  int& depth_;
};

std::string measured(std::string_view text) { return fmt::format("{}:{}", text.size(), text); }

bool is_among(std::uint32_t value, std::initializer_list<std::pair<std::uint32_t, std::uint32_t>> ranges) {
  for (const auto& [first, last] : ranges) {
    if (value >= first && value <= last) return true;
  }
  return false;
}

/// The tables whose rows are declarations. A change among them is a change for everyone, so their numbers can stand.
bool is_declaration(Table table) {
  return is_among(static_cast<std::uint32_t>(table),
                  {{0, 0}, {2, 9}, {0x0E, 0x0E}, {0x14, 0x17}, {0x20, 0x20}, {0x26, 0x2A}, {0x2C, 0x2C}});
}

/// Of fields, methods, members, locals, properties and generic methods.
bool has_signature(Table table) {
  return is_among(static_cast<std::uint32_t>(table),
                  {{4, 4}, {6, 6}, {0x0A, 0x0A}, {0x11, 0x11}, {0x17, 0x17}, {0x2B, 0x2B}});
}

bool takes_token(std::uint32_t code) {
  return is_among(code, {{0x27, 0x29},
                         {0x6F, 0x75},
                         {0x79, 0x79},
                         {0x7B, 0x81},
                         {0x8C, 0x8D},
                         {0x8F, 0x8F},
                         {0xA3, 0xA5},
                         {0xC2, 0xC2},
                         {0xC6, 0xC6},
                         {0xD0, 0xD0},
                         {0xFE06, 0xFE07},
                         {0xFE15, 0xFE16},
                         {0xFE1C, 0xFE1C}});
}

std::size_t operand_size(std::uint32_t code) {
  if (is_among(code, {{0x0E, 0x13}, {0x1F, 0x1F}, {0x2B, 0x37}, {0xDE, 0xDE}, {0xFE12, 0xFE12}, {0xFE19, 0xFE19}}))
    return 1;
  if (is_among(code, {{0xFE09, 0xFE0E}})) return 2;
  if (is_among(code, {{0x20, 0x20}, {0x22, 0x22}, {0x38, 0x44}, {0xDD, 0xDD}})) return 4;
  return code == 0x21 || code == 0x23 ? 8 : 0;
}

}  // namespace

AssemblyText::AssemblyText(const Metadata& metadata) : metadata_(metadata) {
  for (Row row{Table::nested_class, 1}; row.number <= metadata.rows(row.table); ++row.number)
    outer_types_[metadata.cell(row, 0)] = metadata.cell(row, 1);
  // A type without methods shares its number with the next, which replaces it.
  for (Row row{Table::type_def, 1}; row.number <= metadata.rows(row.table); ++row.number)
    types_by_first_method_[metadata.cell(row, 5)] = row.number;
}

std::string AssemblyText::type_name(std::uint32_t type) const {
  std::string name;
  for (int depth = 0; depth < deepest; ++depth) {
    const std::string_view space = metadata_.text({Table::type_def, type}, 2);
    name.insert(0, fmt::format("{}{}{}", space, space.empty() ? "" : ".", metadata_.text({Table::type_def, type}, 1)));
    const auto outer = outer_types_.find(type);
    if (outer == outer_types_.end()) break;
    name.insert(0, "+");
    type = outer->second;
  }
  return name;
}

std::string AssemblyText::method_name(std::uint32_t method) const {
  const auto next = types_by_first_method_.upper_bound(method);
  if (next == types_by_first_method_.begin()) throw InputError("a method belongs to no type");
  const std::string_view name = metadata_.text({Table::method_def, method}, 3);
  return fmt::format("{}::{}", type_name(std::prev(next)->second), name.substr(0, name.find('(')));
}

std::string AssemblyText::row(Row row) {
  const Descent descent(depth_);
  const std::string_view columns = Metadata::columns(row.table);
  if (columns.empty()) throw InputError("the assembly has an unknown table");
  std::string text = fmt::format("{:x}", static_cast<unsigned>(row.table));
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const char kind = columns[column];
    const bool is_address = column == 0 && (row.table == Table::method_def || row.table == Table::field_address);
    if (kind == 'g' || is_address) continue;
    text += ' ';
    if (kind == 's') {
      text += measured(metadata_.text(row, column));
    } else if (kind == 'b' && (has_signature(row.table) || row.table == Table::type_spec)) {
      ByteReader reader(metadata_.blob(row, column));
      text += row.table == Table::type_spec ? type_in(reader) : signature(reader);
      text += measured(reader.rest());
    } else if (kind == 'b') {
      text += measured(metadata_.blob(row, column));
    } else {
      text += kind == '2' || kind == '4' ? std::to_string(metadata_.cell(row, column))
                                         : reference(metadata_.link(row, column));
    }
  }
  return text;
}

std::string AssemblyText::reference(Row target) {
  const std::uint32_t key = (static_cast<std::uint32_t>(target.table) << 24U) | target.number;
  if (target.number == 0 || is_declaration(target.table)) return fmt::format("#{:x}", key);
  if (const auto known = references_.find(key); known != references_.end()) return known->second;
  std::string digest = sha256(row(target)).substr(0, 24);
  return references_[key] = std::move(digest);
}

std::string AssemblyText::token(std::uint32_t value) {
  constexpr std::uint32_t literals = 0x70;
  const std::uint32_t number = value & 0xFFFFFFU;
  return value >> 24U == literals ? measured(metadata_.literal(number))
                                  : reference({static_cast<Table>(value >> 24U), number});
}

std::string AssemblyText::signature(ByteReader& reader) {
  constexpr std::uint32_t of_field = 0x06;
  constexpr std::uint32_t of_locals = 0x07;
  constexpr std::uint32_t of_generic_arguments = 0x0A;
  constexpr std::uint32_t is_generic = 0x10;
  const std::uint32_t convention = reader.number(1);
  std::string text = fmt::format("{:x}(", convention);
  if ((convention & is_generic) != 0) text += fmt::format("<{}>", reader.compressed_number());
  std::uint32_t types = convention == of_field ? 1 : reader.compressed_number();
  if (convention != of_field && convention != of_locals && convention != of_generic_arguments) ++types;  // The result.
  for (; types > 0; --types) text += type_in(reader);
  return text + ')';
}

std::string AssemblyText::type_in(ByteReader& reader) {
  const Descent descent(depth_);
  const std::uint32_t element = reader.number(1);
  std::string text = fmt::format("{:x},", element);
  switch (element) {
    case 0x1F:  // A required or an optional modifier.
    case 0x20:
      text += reference(Metadata::type_link(reader));
      [[fallthrough]];
    case 0x0F:  // A pointer, a reference, a vector, the start of optional arguments, a pinned local.
    case 0x10:
    case 0x1D:
    case 0x41:
    case 0x45:
      return text + type_in(reader);
    case 0x11:  // A value type or a class.
    case 0x12:
      return text + reference(Metadata::type_link(reader));
    case 0x13:  // A generic parameter.
    case 0x1E:
      return text + fmt::format("{},", reader.compressed_number());
    case 0x14:  // An array, with its rank, sizes and bounds.
      text += type_in(reader);
      text += fmt::format("{};", reader.compressed_number());
      for (int list = 0; list < 2; ++list, text += ';') {
        for (std::uint32_t count = reader.compressed_number(); count > 0; --count)
          text += fmt::format("{},", reader.compressed_number());
      }
      return text;
    case 0x15:  // A generic type, with its arguments.
      text += type_in(reader);
      for (std::uint32_t count = reader.compressed_number(); count > 0; --count) text += type_in(reader);
      return text + ';';
    case 0x1B:  // A pointer to a function.
      return text + signature(reader);
    default:
      if (element > 0x1C) throw InputError("a signature has an unknown type");
      return text;
  }
}

std::string AssemblyText::instructions(std::string_view code) {
  constexpr std::uint32_t two_bytes = 0xFE;
  constexpr std::uint32_t jump_table = 0x45;
  std::string text;
  for (ByteReader reader(code); !reader.rest().empty();) {
    std::uint32_t operation = reader.number(1);
    if (operation == two_bytes) operation = (operation << 8U) | reader.number(1);
    text += fmt::format(" {:x} ", operation);
    if (takes_token(operation)) {
      text += token(reader.number(4));
    } else {
      text += operation == jump_table ? measured(reader.take(std::size_t{4} * reader.number(4)))
                                      : std::string(reader.take(operand_size(operation)));
    }
  }
  return text;
}

std::string AssemblyText::handlers(ByteReader& reader) {
  constexpr std::uint32_t is_fat = 0x40;
  constexpr std::uint32_t has_more = 0x80;
  const std::uint32_t kind = reader.number(1);
  const std::uint32_t size = reader.number(3) & ((kind & is_fat) != 0 ? 0xFFFFFFU : 0xFFU);
  if ((kind & has_more) != 0) throw InputError("a method has several sections");
  const std::size_t clause_size = (kind & is_fat) != 0 ? 24 : 12;
  std::string text;
  for (std::size_t count = size / clause_size; count > 0; --count) {
    const std::string_view clause = reader.take(clause_size - 4);
    const bool catches_a_type = clause.front() == 0;
    const std::uint32_t last = reader.number(4);
    text.append(clause).append(catches_a_type ? token(last) : std::to_string(last));
  }
  return text;
}

std::string AssemblyText::body(std::string_view bytes) {
  constexpr std::uint32_t is_tiny = 0x2;
  constexpr std::uint32_t has_handlers = 0x8;
  ByteReader reader(bytes);
  if ((reader.peek() & 0x3U) == is_tiny) {
    const std::uint32_t size = reader.number(1) >> 2U;
    return instructions(reader.take(size));
  }
  const std::uint32_t flags = reader.number(2);
  const std::uint32_t deepest_stack = reader.number(2);
  const std::uint32_t size = reader.number(4);
  std::string text = fmt::format("{:x} {} {}", flags, deepest_stack, token(reader.number(4)));
  text += instructions(reader.take(size));
  if ((flags & has_handlers) == 0) return text;
  reader.take((4 - (size % 4)) % 4);
  return text + handlers(reader);
}

}  // namespace muster::reuse
