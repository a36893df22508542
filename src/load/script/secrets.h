#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace muster::load {

/// Whether a header, field or variable of that name usually holds a secret.
bool is_secret_name(std::string_view name);

/// Adds the tokens and cookies in header lines, which a server may repeat in any form of words.
void add_secrets_in_headers(std::string_view lines, Strings& secrets);

/// Hides `secrets`, however they are escaped, and the values of headers and fields that have a secret's name.
std::string masked(std::string text, const Strings& secrets);

inline constexpr std::string_view mask = "***";

}  // namespace muster::load
