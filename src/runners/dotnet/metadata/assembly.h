#pragma once

// The types and attributes of a .NET assembly, read without running any of it.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster::dotnet {

struct TypeName {
  std::string name;      ///< As `plain_type_name` gives it.
  std::string assembly;  ///< Empty for the assembly that mentions it.
};

/// An attribute's arguments are sorted by kind, because constructors are overloaded.
struct Attribute {
  TypeName type;
  Strings texts;
  Strings types;  ///< Those in angle brackets come first.
  std::vector<std::uint32_t> numbers;
  StringMap named;  ///< Booleans and enumerations are written as numbers.

  std::string value_of(const std::string& name) const { return named.contains(name) ? named.at(name) : ""; }
};

using Attributes = std::vector<Attribute>;

struct Type {
  TypeName base;
  Strings interfaces;
  Attributes attributes;
  std::map<std::string, Attributes> methods;  ///< Only those with attributes. Overloads share an entry.
};

struct Assembly {
  std::set<std::string> references;
  Attributes attributes;
  std::map<std::string, Type> types;
  std::set<std::string> attributes_used;  ///< Anywhere, even on a parameter.
  std::string architecture;               ///< "x86", "x64" or "arm64". Empty if it runs on any.
};

/// Throws InputError, naming the file, unless it is a sound assembly.
Assembly read_assembly(const fs::path& file);
Assembly parse_assembly(std::string_view bytes);

/// One spelling for the many that frameworks use: "Shop.Outer+Inner`1[[System.Int32]], Shop" is "Shop.Outer.Inner".
std::string plain_type_name(std::string_view name);

}  // namespace muster::dotnet
