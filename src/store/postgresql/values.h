#pragma once

// Statements, parameters and columns as PostgreSQL writes them. Values travel in its binary format.

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "store/postgresql/libpq.h"
#include "store/sql/database.h"

namespace muster {

inline constexpr int binary_format = 1;

/// Turns each `?` and `?1` outside quotes into `$1`.
std::string with_numbered_parameters(std::string_view sql);

/// The arrays that libpq takes. Blobs are not copied.
struct Parameters {
  explicit Parameters(std::span<const SqlValue> values);

  int count() const { return static_cast<int>(types.size()); }

  std::vector<Oid> types;
  std::vector<const char*> starts;
  std::vector<int> lengths;
  std::vector<int> formats;
  std::deque<std::string> encoded;
};

/// Text is kept in `decoded`, and blobs stay in `result`.
SqlValue value_in(const PGresult* result, int row, int column, std::deque<std::string>& decoded);

}  // namespace muster
