#include "runners/dotnet/metadata/metadata.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/error.h"
#include "files/shipping/portable_executable.h"

namespace muster::dotnet {
namespace {

// The columns of each table, in table order. 2 and 4 are numbers of that width; s, g and b point into the string, GUID
// and blob heaps; a capital letter points to a row of one of the tables that `targets_of` gives.
constexpr std::array<std::string_view, 0x2D> columns_of{
    "2sggg", "Sss",  "4ssYFM", "F",     "2sb",  "M",  "422sbP", "P",  "22s",       "TY", "Rsb", "2Cb",
    "AKb",   "Hb",   "2Db",    "24T",   "4F",   "b",  "TE",     "E",  "2sY",       "TO", "O",   "2sb",
    "2MN",   "TQQ",  "s",      "b",     "2WsU", "4F", "44",     "4",  "422224bss", "4",  "444", "22224bssb",
    "4Z",    "444Z", "4sb",    "44ssI", "44sI", "TT", "22Gs",   "Qb", "LY"};

constexpr std::uint8_t unused = 0x3F;

/// The tables that a kind of pointer can lead to. Its lowest bits choose among them.
const std::vector<std::uint8_t>& targets_of(char kind) {
  static const std::map<char, std::vector<std::uint8_t>> targets{
      {'T', {0x02}},
      {'F', {0x04}},
      {'M', {0x06}},
      {'P', {0x08}},
      {'E', {0x14}},
      {'O', {0x17}},
      {'U', {0x1A}},
      {'Z', {0x23}},
      {'L', {0x2A}},
      {'G', {0x02, 0x06}},                          // TypeOrMethodDef
      {'Y', {0x02, 0x01, 0x1B}},                    // TypeDefOrRef
      {'C', {0x04, 0x08, 0x17}},                    // HasConstant
      {'H', {0x04, 0x08}},                          // HasFieldMarshal
      {'D', {0x02, 0x06, 0x20}},                    // HasDeclSecurity
      {'R', {0x02, 0x01, 0x1A, 0x06, 0x1B}},        // MemberRefParent
      {'N', {0x14, 0x17}},                          // HasSemantics
      {'Q', {0x06, 0x0A}},                          // MethodDefOrRef
      {'W', {0x04, 0x06}},                          // MemberForwarded
      {'I', {0x26, 0x23, 0x27}},                    // Implementation
      {'K', {unused, unused, 0x06, 0x0A, unused}},  // CustomAttributeType
      {'S', {0x00, 0x1A, 0x23, 0x01}},              // ResolutionScope
      {'A', {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0A, 0x00, 0x0E, 0x17, 0x14,
             0x11, 0x1A, 0x1B, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2A, 0x2C, 0x2B}},  // HasCustomAttribute
  };
  return targets.at(kind);
}

void require(bool sound) {
  if (!sound) throw InputError("not a .NET assembly, or a damaged one");
}

unsigned tag_bits(const std::vector<std::uint8_t>& targets) {
  return static_cast<unsigned>(std::bit_width(targets.size() - 1));
}

Row decode_link(char kind, std::uint32_t value) {
  const std::vector<std::uint8_t>& targets = targets_of(kind);
  const std::uint32_t tag = value & ((1U << tag_bits(targets)) - 1);
  require(tag < targets.size());
  return {static_cast<Table>(targets[tag]), value >> tag_bits(targets)};
}

/// Follows the portable-executable headers to where the metadata starts.
std::string_view find_metadata(std::string_view file) {
  const PortableExecutable program(file);
  return program.at_address(ByteReader(program.directory(PortableExecutable::Directory::dotnet_header), 8).number(4));
}

}  // namespace

std::string_view ByteReader::take(std::size_t count) {
  require(count <= rest_.size());
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint32_t ByteReader::number(std::size_t width) {
  const std::string_view bytes = take(width);
  std::uint32_t value = 0;
  for (std::size_t index = width; index-- > 0;) value = value << 8 | static_cast<std::uint8_t>(bytes[index]);
  return value;
}

std::uint32_t ByteReader::compressed_number() {
  const std::uint32_t first = number(1);
  if (first < 0x80) return first;
  std::uint32_t value = first & 0x3F;
  for (int more = first < 0xC0 ? 1 : 3; more > 0; --more) value = value << 8 | number(1);
  return value;
}

std::string_view ByteReader::text_to_zero() {
  const std::string_view text = take(rest_.find('\0'));
  take(1);
  return text;
}

std::string Metadata::architecture(std::string_view file) {
  constexpr std::uint32_t requires_32_bits = 0x2;
  constexpr std::uint32_t only_prefers_32_bits = 0x20000;
  const std::uint32_t machine = ByteReader(file, std::size_t{ByteReader(file, 0x3C).number(4)} + 4).number(2);
  if (machine == 0x8664) return "x64";
  if (machine == 0xAA64) return "arm64";
  const std::uint32_t flags =
      ByteReader(PortableExecutable(file).directory(PortableExecutable::Directory::dotnet_header), 16).number(4);
  return (flags & (requires_32_bits | only_prefers_32_bits)) == requires_32_bits ? "x86" : "";
}

Metadata::Metadata(std::string_view file) {
  const std::string_view root = find_metadata(file);
  require(root.starts_with("BSJB"));
  ByteReader header(root, 12);
  header.take(header.number(4));  // The version.
  header.take(2);
  std::string_view table_stream;
  for (std::uint32_t streams = header.number(2); streams > 0; --streams) {
    ByteReader content(root, header.number(4));
    const std::string_view bytes = content.take(header.number(4));
    const std::string_view name = header.text_to_zero();
    header.take(3 - (name.size() % 4));
    if (name == "#~") table_stream = bytes;
    if (name == "#Strings") strings_ = bytes;
    if (name == "#Blob") blobs_ = bytes;
    if (name == "#US") literals_ = bytes;
  }
  lay_out(table_stream);
}

void Metadata::lay_out(std::string_view stream) {
  const std::uint32_t wide_heaps = ByteReader(stream, 6).number(1);
  const std::string_view present = ByteReader(stream, 8).take(8);
  ByteReader reader(stream, 24);
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    if ((static_cast<std::uint8_t>(present[table / 8]) >> (table % 8) & 1) != 0) {
      tables_.at(table).rows = reader.number(4);
    }
  }
  for (std::size_t table = 0; table < columns_of.size(); ++table) {
    Layout& layout = tables_.at(table);
    layout.offsets.push_back(0);
    for (const char kind : columns_of.at(table)) {
      layout.offsets.push_back(layout.offsets.back() + column_width(kind, wide_heaps));
    }
    layout.bytes = reader.take(layout.rows * layout.offsets.back());
  }
}

std::size_t Metadata::column_width(char kind, std::uint32_t wide_heaps) const {
  if (kind == '2' || kind == '4') return static_cast<std::size_t>(kind - '0');
  if (const std::size_t heap = std::string_view("sgb").find(kind); heap != std::string_view::npos) {
    return (wide_heaps >> heap & 1) != 0 ? 4 : 2;
  }
  const std::vector<std::uint8_t>& targets = targets_of(kind);
  const std::uint32_t too_many = 0x10000U >> tag_bits(targets);
  return std::ranges::any_of(targets, [&](std::uint8_t table) { return tables_.at(table).rows >= too_many; }) ? 4 : 2;
}

std::uint32_t Metadata::cell(Row row, std::size_t column) const {
  const Layout& layout = tables_.at(static_cast<std::size_t>(row.table));
  require(row.number >= 1 && row.number <= layout.rows && column + 1 < layout.offsets.size());
  return ByteReader(layout.bytes, ((row.number - 1) * layout.offsets.back()) + layout.offsets[column])
      .number(layout.offsets[column + 1] - layout.offsets[column]);
}

std::string_view Metadata::text(Row row, std::size_t column) const {
  return ByteReader(strings_, cell(row, column)).text_to_zero();
}

std::string_view Metadata::blob(Row row, std::size_t column) const {
  ByteReader reader(blobs_, cell(row, column));
  return reader.take(reader.compressed_number());
}

std::string_view Metadata::literal(std::uint32_t offset) const {
  ByteReader reader(literals_, offset);
  return reader.take(reader.compressed_number());
}

std::string_view Metadata::columns(Table table) {
  const auto index = static_cast<std::size_t>(table);
  return index < columns_of.size() ? columns_of.at(index) : "";
}

Row Metadata::link(Row row, std::size_t column) const {
  const std::uint32_t value = cell(row, column);
  return decode_link(columns_of.at(static_cast<std::size_t>(row.table)).at(column), value);
}

Row Metadata::type_link(ByteReader& signature) { return decode_link('Y', signature.compressed_number()); }

}  // namespace muster::dotnet
