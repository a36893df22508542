#pragma once

// The properties of a test that reports show, under the names that filters know them by.

#include <string>
#include <string_view>
#include <vector>

#include "model/test_case.h"

namespace muster {

/// The file name of a .NET test's assembly.
inline constexpr const char* storage_trait = "Storage";

/// Categories, owners, priorities and work items, and the names by which a .NET test's own runner knows it.
std::vector<Property> traits_of(const TestCase& test);

/// The first value, or `otherwise`.
std::string trait_named(const std::vector<Property>& traits, std::string_view name, const std::string& otherwise = {});

}  // namespace muster
