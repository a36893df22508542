#pragma once

#include <map>
#include <string>

#include "base/time.h"

namespace muster {

/// Decides whether a new link may replace the one that an agent has. A restarted agent and a clone of a live one look
/// alike at first, so the newcomer must ask again until the old link has either spoken or stayed silent.
class Incumbency {
 public:
  void heard(Seconds now) { heard_at_ = now; }

  /// `instance` names the process that asks. Throws Error while it is too soon to tell, and InputError for a clone.
  void admit(const std::string& name, const std::string& instance, bool is_linked, Seconds now);

 private:
  void contest(const std::string& name, const std::string& instance, Seconds now);

  std::string instance_;
  Seconds heard_at_ = 0;
  Seconds replaced_at_ = -never;
  std::map<std::string, Seconds> asking_since_;
};

}  // namespace muster
