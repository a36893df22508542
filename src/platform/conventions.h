#pragma once

// The few differences between systems that portable code must know of.

namespace muster::platform {

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

inline constexpr const char* path_separator = is_windows ? "\\" : "/";

/// Between the folders of PATH.
inline constexpr const char* path_list_separator = is_windows ? ";" : ":";

}  // namespace muster::platform
