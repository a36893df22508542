#pragma once

// A test records a property by a line of its output, in the form that JUnit's readers know: [[PROPERTY|name=value]]

#include <string>
#include <string_view>
#include <vector>

#include "model/test_case.h"

namespace muster {

inline constexpr std::string_view property_opening = "[[PROPERTY|";
inline constexpr std::string_view property_closing = "]]\n";

/// Whatever would end the name or the line is percent-encoded.
inline std::string property_line(const Property& property) {
  const auto escaped = [](const std::string& text) { return replace_all(replace_all(text, "%", "%25"), "\n", "%0A"); };
  return std::string(property_opening) + replace_all(escaped(property.name), "=", "%3D") + '=' +
         escaped(property.value) + std::string(property_closing);
}

inline std::vector<Property> recorded_properties(std::string_view output) {
  std::vector<Property> properties;
  for (std::size_t at = output.find(property_opening); at != std::string_view::npos;
       at = output.find(property_opening, at)) {
    at += property_opening.size();
    std::string_view line = output.substr(at, output.find('\n', at) + 1 - at);
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos || !line.ends_with(property_closing)) continue;
    line.remove_suffix(property_closing.size());
    properties.push_back({percent_decode(line.substr(0, equals)), percent_decode(line.substr(equals + 1))});
  }
  return properties;
}

}  // namespace muster
