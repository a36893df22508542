#pragma once

#include "base/text.h"

namespace muster::cargo {

/// The arguments of `cargo test`, sorted by who reads them.
struct Arguments {
  Strings build;
  Strings targets;      ///< Such as --lib. With any, Cargo runs no doc tests.
  Strings harness;      ///< They select tests within each program.
  std::string threads;  ///< The value of --test-threads, if any.
  bool only_docs = false;
  bool names_packages = false;
};

/// Throws InputError for one that Muster cannot honour.
Arguments sort_arguments(const Strings& words);

}  // namespace muster::cargo
