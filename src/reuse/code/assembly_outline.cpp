#include "reuse/code/assembly_outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/error.h"
#include "files/shipping/portable_executable.h"
#include "reuse/code/assembly_text.h"

namespace muster::reuse {
namespace {

using dotnet::ByteReader;
using dotnet::Metadata;
using dotnet::Row;
using dotnet::Table;

constexpr std::uint8_t table_count = 0x2D;

// These hold what code refers to, and each use of a row is written out where it occurs.
constexpr std::array<std::uint8_t, 6> tables_of_references{0x01, 0x0A, 0x11, 0x1A, 0x1B, 0x2B};

/// The SDK ends the informational version with "+" and the commit.
std::string without_commit(std::string text) {
  constexpr std::size_t digits = 40;
  constexpr std::string_view hexadecimal = "0123456789abcdef";
  for (std::size_t at = 0; (at = text.find_first_of("+.", at)) != std::string::npos;) {
    ++at;
    if (std::min(text.find_first_not_of(hexadecimal, at), text.size()) - at == digits) text.erase(at, digits);
  }
  return text;
}

class AssemblyOutliner {
 public:
  explicit AssemblyOutliner(std::string_view bytes)
      : file_(bytes), header_(file_.directory(PortableExecutable::Directory::dotnet_header)), metadata_(bytes) {}

  Outline outline() {
    constexpr std::uint32_t only_il = 0x1;
    const bool is_precompiled = header_number(64) != 0;
    if ((header_number(16) & only_il) == 0 || is_precompiled || metadata_.rows(Table::assembly) != 1) return {};

    frame_.add(fmt::format("{} {}", header_number(16), header_number(20)));  // The flags and the entry point.
    if (header_number(28) > 0)
      frame_.add(ByteReader(file_.at_address(header_number(24))).take(header_number(28)));  // Resources.
    for (std::uint8_t table = 0; table < table_count; ++table) {
      for (Row row{static_cast<Table>(table), 1}; row.number <= metadata_.rows(row.table); ++row.number) add(row);
    }

    Outline outline{.reads_method_bodies = reads_method_bodies_};
    std::string whole = outline.parts[std::string(frame_part)] = frame_.finish();
    for (auto& [name, bodies] : methods_) whole += outline.parts[name] = bodies.finish();
    // An optimised method may be inlined, and so run without being compiled by itself.
    if (is_unoptimised_) {
      outline.assembly = metadata_.text({Table::assembly, 1}, 7);
    } else {
      outline.parts.clear();
    }
    outline.parts[std::string(whole_part)] = sha256(whole);
    return outline;
  }

 private:
  std::uint32_t header_number(std::size_t offset) const { return ByteReader(header_, offset).number(4); }

  void add(Row row) {
    if (row.table == Table::member_ref) reads_method_bodies_ |= metadata_.text(row, 1) == "GetILAsByteArray";
    if (std::ranges::count(tables_of_references, static_cast<std::uint8_t>(row.table)) > 0) return;
    std::string text = text_.row(row);
    if (row.table == Table::custom_attribute) text = with_attribute(row, std::move(text));
    frame_.add(text + '\n');
    if (row.table == Table::field_address) frame_.add(initial_value(row));
    if (row.table != Table::method_def) return;
    const std::uint32_t address = metadata_.cell(row, 0);
    methods_[text_.method_name(row.number)].add(address == 0 ? "\n" : text_.body(file_.at_address(address)) + '\n');
  }

  std::string with_attribute(Row row, std::string text) {
    constexpr std::uint32_t disables_optimisations = 0x100;
    const Row constructor = metadata_.link(row, 1);
    if (metadata_.link(row, 0).table != Table::assembly || constructor.table != Table::member_ref) return text;
    const Row type = metadata_.link(constructor, 0);
    const std::string_view name = type.table == Table::type_ref ? metadata_.text(type, 1) : "";
    if (const std::string_view value = metadata_.blob(row, 2); name == "DebuggableAttribute" && value.size() == 8)
      is_unoptimised_ = (ByteReader(value, 2).number(4) & disables_optimisations) != 0;
    return name == "AssemblyInformationalVersionAttribute" ? without_commit(std::move(text)) : text;
  }

  /// Its size is that of the field's type: a number, or a struct with a layout.
  std::string_view initial_value(Row row) const {
    constexpr std::uint32_t value_type = 0x11;
    constexpr std::array<std::size_t, 14> number_sizes{0, 0, 1, 2, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    ByteReader signature(metadata_.blob(metadata_.link(row, 1), 2), 1);
    const std::uint32_t element = signature.number(1);
    std::size_t size = element < number_sizes.size() ? number_sizes.at(element) : 0;
    const Row type = element == value_type ? Metadata::type_link(signature) : Row();
    for (Row layout{Table::class_layout, 1}; layout.number <= metadata_.rows(layout.table); ++layout.number) {
      if (type.table == Table::type_def && metadata_.cell(layout, 2) == type.number) size = metadata_.cell(layout, 1);
    }
    if (size == 0) throw InputError("a field's initial value has no known size");
    return ByteReader(file_.at_address(metadata_.cell(row, 0))).take(size);
  }

  PortableExecutable file_;
  std::string_view header_;
  Metadata metadata_;
  AssemblyText text_{metadata_};
  Sha256 frame_;
  std::map<std::string, Sha256> methods_;  ///< Overloads share one.
  bool is_unoptimised_ = false;
  bool reads_method_bodies_ = false;
};

}  // namespace

Outline outline_assembly(std::string_view bytes) {
  try {
    return AssemblyOutliner(bytes).outline();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace muster::reuse
