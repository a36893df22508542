#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "net/loop.h"
#include "protocol/wire.h"

namespace muster {

/// A program or a web address that an administrator wants told about runs.
struct Hook {
  Strings events;  ///< Of "submitted", "started" and "completed".
  Strings command;
  std::string url;
  Seconds timeout_s = 10;
};

class Hooks {
 public:
  /// Commands run in `folder`. Throws InputError for a bad address.
  Hooks(std::vector<Hook> hooks, fs::path folder);

  bool any() const { return !hooks_.empty(); }

  /// Adds the requirements that hooks ask for. Throws InputError if one refuses the run, or is broken.
  void review(Plan& plan, const std::string& user) const;

  /// Tells hooks of "started" or "completed", in the background and in order. A failure is only logged.
  void announce(const std::string& event, const RunRecord& run);

 private:
  std::string call(const Hook& hook, const std::string& body) const;

  std::vector<Hook> hooks_;
  fs::path folder_;
  std::atomic<std::size_t> waiting_ = 0;
  std::unique_ptr<net::Loop> background_;
};

}  // namespace muster
