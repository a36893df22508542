#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace muster {

/// A view of the bytes of a Windows program, a DLL or a .NET assembly. What a damaged file lacks is empty.
class PortableExecutable {
 public:
  enum class Directory : std::uint8_t { imports = 1, delayed_imports = 13, dotnet_header = 14 };

  explicit PortableExecutable(std::string_view file);

  /// Both run on to the end of the file.
  std::string_view at_address(std::uint32_t address) const;
  std::string_view directory(Directory which) const;

  /// The names of the DLLs that it is linked with.
  Strings imports() const;

 private:
  std::string_view file_;
  std::string_view optional_header_;
  std::string_view sections_;
};

}  // namespace muster
