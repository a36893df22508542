#include "model/stable_id.h"

#include "base/crypto.h"

namespace muster {

std::string stable_test_id(std::string_view source, std::string_view name) {
  Sha256 hash;
  hash.add(source);
  hash.add(std::string_view("\0", 1));
  hash.add(name);
  return hash.finish().substr(0, stable_id_length);
}

}  // namespace muster
