// The frames of .NET test hosts, type names, and the metadata of assemblies.
// Sources: files/shipping/portable_executable runners/dotnet/protocols/framing runners/dotnet/metadata/metadata
// runners/dotnet/metadata/assembly

#include "fuzz.h"
#include "runners/dotnet/metadata/assembly.h"
#include "runners/dotnet/protocols/framing.h"

void muster::fuzz(std::string_view input) {
  for (const dotnet::Unframe take : {dotnet::take_length_prefixed, dotnet::take_with_headers}) {
    unless_refused([&] {
      std::string_view rest = input;
      for (std::size_t before = rest.size(); take(rest); before = rest.size()) require(rest.size() < before);
    });
  }
  dotnet::plain_type_name(input.substr(0, 200));
  dotnet::parse_assembly(input);
}
