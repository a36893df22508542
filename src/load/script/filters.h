#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace muster::load {

/// What follows a "|" in a {{name}}. Throws StepError.
using ValueFilter = std::function<std::string(const std::string&)>;

/// From a text such as "base64" or "date(%Y)". Throws InputError.
ValueFilter filter_named(std::string_view text);

}  // namespace muster::load
