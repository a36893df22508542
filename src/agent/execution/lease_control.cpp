#include "agent/execution/lease_control.h"

#include "base/capture.h"

namespace muster {

bool LeaseControl::is_excused(const Failure& failure) {
  const std::optional<std::string> excuse = excuses_.find(failure);
  if (excuse) hand_back(*excuse);
  return excuse.has_value();
}

void LeaseControl::hand_back(const std::string& excuse) {
  if (!run_.accept_excuse(excuse)) given_up_because_ = excuse;
  stop();
}

void LeaseControl::drop_out(std::string reason, std::string output) {
  given_up_because_ = std::move(reason);
  given_up_output_ = std::move(output);
  stop();
}

bool LeaseControl::shows_a_lack(const LiveSuite& suite, const std::string& text) {
  std::string lack = suite.tools ? suite.tools->lack_shown_by(text) : "";
  if (lack.empty()) return false;
  drop_out(std::move(lack), text);
  return true;
}

void LeaseControl::explain(LeaseEnded& ended) const {
  ended.handed_back = is_stopped() || run_.is_aborted();
  if (ended.handed_back) ended.unable = given_up_because_;
  if (!given_up_output_.empty()) ended.output = Capture::ends_of(given_up_output_);
}

}  // namespace muster
