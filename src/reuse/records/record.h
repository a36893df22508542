#pragma once

// What `--changed` keeps. A change to the meaning of these structs needs a new `record_format`.

#include <optional>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/file.h"
#include "model/run/outcome.h"
#include "model/test_case.h"

namespace muster::reuse {

inline constexpr std::string_view record_format = "1";

enum class InputKind : std::uint8_t {
  path,          ///< All that is there.
  kind_of_path,  ///< Only whether it is a file, a folder or absent.
  absent_above,  ///< A name that no folder above the project has.
  names,         ///< Those in a folder that match the patterns in `parts`. A pattern that ends in "/" is for folders.
  python,        ///< Either the whole file, or else its `parts`, is as it was.
  assembly,      ///< Likewise.
};

constexpr bool is_enumerator(InputKind kind) { return static_cast<int>(kind) <= static_cast<int>(InputKind::assembly); }

struct Input {
  InputKind kind = InputKind::path;
  std::string name;
  std::string digest;  ///< Empty if it is absent.
  StringMap parts;
};

struct Inputs {
  std::vector<Input> inputs;
};

/// What a run is given apart from files: a keyed hash under the name of each, such as "the variable TZ".
struct Conditions {
  StringMap digests;
};

struct RecordedCase {
  std::string name;
  bool is_skipped = false;
  std::string message;
};

struct RecordedTest {
  std::string name;
  bool is_skipped = false;
  Seconds duration_s = 0;
  std::string message;
  std::string properties;                 ///< The lines of its output that hold them.
  std::optional<bool> is_itself_skipped;  ///< Set if it counts beside its cases.
  std::vector<RecordedCase> cases;
};

/// The results of a unit, or what a listing found.
struct Product {
  std::vector<RecordedTest> results;
  std::vector<TestCase> tests;
  Seconds start_up_s = 0;
  bool filtered = false;
  Strings empty_paths;
};

/// One execution of a unit or of a listing. Its large parts are kept under their hashes, so that records share them.
struct Record {
  std::int64_t run = 0;
  std::string obstacle;  ///< Why it cannot be reused. It then has nothing else.
  std::string suite_conditions;
  Conditions own_conditions;
  Strings inputs;
  std::string product;
};

/// What a framework noted beside a listing, for its own use on the same machine.
struct Memo {
  std::string record_id;
  std::string bytes;
};

/// Both exist for the structs that record.cpp names. The bytes hold a checksum, since a record that had lost some
/// inputs would match too much.
template <class Kept>
std::string pack(const Kept& kept);

/// Nothing for bytes that are damaged.
template <class Kept>
std::optional<Kept> unpack(std::string_view bytes);

/// For files of such bytes, which other runs may be using. The checksum makes it needless to wait for the disk.
void replace_file(const fs::path& path, std::string_view bytes);
std::string read_if_there(const fs::path& path);

/// Nobody who lacks the key can test a guess at `value` against this.
inline std::string keyed_hash(const std::string& key, std::string_view value) {
  constexpr std::size_t digits = 32;
  return sha256(key + sha256(value)).substr(0, digits);
}

}  // namespace muster::reuse
