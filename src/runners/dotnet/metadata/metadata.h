#pragma once

// The tables and heaps inside a .NET assembly, as ECMA-335 partition II lays them out.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster::dotnet {

/// Reads little-endian values from the front of some bytes. Throws InputError rather than pass their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::size_t offset = 0) : rest_(bytes) { take(offset); }

  std::string_view take(std::size_t count);
  std::uint32_t number(std::size_t width);
  std::uint32_t compressed_number();
  std::string_view text_to_zero();
  std::uint32_t peek() const { return ByteReader(rest_).number(1); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// Only the tables that Muster reads have names.
enum class Table : std::uint8_t {
  type_ref = 0x01,
  type_def = 0x02,
  method_def = 0x06,
  interface_impl = 0x09,
  member_ref = 0x0A,
  custom_attribute = 0x0C,
  class_layout = 0x0F,
  type_spec = 0x1B,
  field_address = 0x1D,
  assembly = 0x20,
  assembly_ref = 0x23,
  nested_class = 0x29,
};

struct Row {
  Table table{};
  std::uint32_t number = 0;  ///< From 1; 0 is no row.
};

/// A view of a file's bytes, which must outlive it. Throws InputError for anything but a sound assembly.
class Metadata {
 public:
  explicit Metadata(std::string_view file);

  /// "x86", "x64" or "arm64", if the file runs on that alone.
  static std::string architecture(std::string_view file);

  std::uint32_t rows(Table table) const { return tables_.at(static_cast<std::size_t>(table)).rows; }
  std::string_view text(Row row, std::size_t column) const;
  std::string_view blob(Row row, std::size_t column) const;

  std::uint32_t cell(Row row, std::size_t column) const;

  /// A string that code loads, in UTF-16.
  std::string_view literal(std::uint32_t offset) const;

  /// A letter for each column, which metadata.cpp explains. Empty for a table that the standard does not have.
  static std::string_view columns(Table table);

  /// The row that a cell points to.
  Row link(Row row, std::size_t column) const;

  /// Reads a pointer to a type from a signature.
  static Row type_link(ByteReader& signature);

 private:
  struct Layout {
    std::uint32_t rows = 0;
    std::vector<std::size_t> offsets;  ///< Of each column, then of the row's end.
    std::string_view bytes;
  };

  void lay_out(std::string_view stream);
  std::size_t column_width(char kind, std::uint32_t wide_heaps) const;

  std::string_view strings_;
  std::string_view blobs_;
  std::string_view literals_;
  std::array<Layout, 64> tables_;
};

}  // namespace muster::dotnet
