#pragma once

#include <string>

#include "load/http/exchange.h"

namespace muster::load {

/// Turns a body into UTF-8 text, by its Content-Encoding and its charset. Returns what is wrong, or nothing.
std::string decode_body(Response& response);

}  // namespace muster::load
