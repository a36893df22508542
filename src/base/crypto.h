#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace muster {

class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);

  /// The digest, as 64 hexadecimal digits.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
bool is_sha256(std::string_view text);

/// Unpredictable bytes, as twice as many hexadecimal digits.
std::string random_hex(std::size_t bytes);

}  // namespace muster
