// The compiled part of {fmt}, once for the whole program.
#define FMT_HEADER_ONLY
#include <fmt/format.h>
