#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runners/dotnet/metadata/metadata.h"

namespace muster::reuse {

/// Writes an assembly's rows and code out with what they point to in place of each number, since a change anywhere
/// renumbers much. Throws InputError for what it does not understand.
class AssemblyText {
 public:
  explicit AssemblyText(const dotnet::Metadata& metadata);

  /// All that a row holds, but for addresses in the file.
  std::string row(dotnet::Row row);

  /// `bytes` start with a method's header.
  std::string body(std::string_view bytes);

  /// As the runtime names them: "Shop.Cart+Line" and "Shop.Cart+Line::Add".
  std::string type_name(std::uint32_t type) const;
  std::string method_name(std::uint32_t method) const;

 private:
  std::string reference(dotnet::Row target);
  std::string token(std::uint32_t value);
  std::string signature(dotnet::ByteReader& reader);
  std::string type_in(dotnet::ByteReader& reader);
  std::string instructions(std::string_view code);
  std::string handlers(dotnet::ByteReader& reader);

  const dotnet::Metadata& metadata_;
  std::map<std::uint32_t, std::uint32_t> outer_types_;
  std::map<std::uint32_t, std::uint32_t> types_by_first_method_;
  std::map<std::uint32_t, std::string> references_;  ///< By token.
  int depth_ = 0;
};

}  // namespace muster::reuse
