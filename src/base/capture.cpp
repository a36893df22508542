#include "base/capture.h"

#include <fmt/core.h>

#include <utility>

namespace muster {

std::string Capture::ends_of(std::string text) {
  Capture capture;
  capture.kept_ = std::move(text);
  return capture.take();
}

void Capture::append(std::string_view bytes) {
  kept_ += bytes;
  // The slack makes dropping rare enough to be cheap.
  if (kept_.size() > 8 * kept_at_each_end) drop_middle();
}

std::string Capture::take() {
  drop_middle();
  if (dropped_ > 0) {
    kept_.insert(kept_at_each_end, fmt::format("\n[... {} bytes omitted ...]\n", std::exchange(dropped_, 0)));
    kept_.shrink_to_fit();
  }
  return std::exchange(kept_, {});
}

void Capture::drop_middle() {
  if (kept_.size() <= 2 * kept_at_each_end) return;
  const std::size_t excess = kept_.size() - (2 * kept_at_each_end);
  kept_.erase(kept_at_each_end, excess);
  dropped_ += excess;
}

}  // namespace muster
