#pragma once

// The properties of a test that reports show, under the names that filters know them by.

#include <string>
#include <string_view>
#include <vector>

#include "model/test_case.h"

namespace muster {

/// The file name of a .NET test's assembly.
inline constexpr const char* storage_trait = "Storage";

/// The Playwright project that a test runs in. One command runs them all, so the scheduler sees a single source.
inline constexpr const char* project_trait = "PlaywrightProject";

/// The key under which reports show that project as part of the test's configuration.
inline constexpr const char* project_key = "project";

/// Categories, owners, priorities and work items, and the names by which a .NET test's own runner knows it.
std::vector<Property> traits_of(const TestCase& test);

/// The first value, or `otherwise`.
std::string trait_named(const std::vector<Property>& traits, std::string_view name, const std::string& otherwise = {});

/// A test's configuration as reports show it, given that of its source.
StringMap shown_configuration(StringMap of_source, const std::vector<Property>& traits);

}  // namespace muster
