#pragma once

#include <string_view>

#include "base/text.h"

namespace muster::load {

/// The values at a path such as "items[0].id", "$.items[*].id" or "/items/0/id". A string comes without its quotes.
/// Throws StepError if `document` is not JSON, or the path is of another form.
Strings values_in_json(std::string_view document, std::string_view path);

/// Throws StepError for a path that `values_in_json` does not support.
void check_json_path(std::string_view path);

}  // namespace muster::load
