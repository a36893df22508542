// The frames of .NET test hosts, type names, and the metadata of assemblies.
// Sources: files/portable_executable runners/dotnet/framing runners/dotnet/metadata runners/dotnet/assembly

#include "fuzz.h"
#include "runners/dotnet/assembly.h"
#include "runners/dotnet/framing.h"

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
