#pragma once

#include <optional>
#include <string>

#include "runners/dotnet/launch.h"
#include "runners/dotnet/protocols/connection.h"
#include "runners/dotnet/protocols/json_fields.h"

namespace muster::dotnet {

/// VSTest's process for data collectors, which lives a little longer than the one test host that it watches.
class DataCollector {
 public:
  /// Starts the collectors of `launch`, and adds to it what the host needs to reach them. Throws Error if one fails.
  explicit DataCollector(Launch& launch);
  DataCollector(const DataCollector&) = delete;
  DataCollector& operator=(const DataCollector&) = delete;
  ~DataCollector();

  void host_started(int process_id);

  /// Call once the host has gone. Returns the files that the collectors wrote.
  Strings finish();

  /// Their warnings and errors.
  std::string remarks() { return join(remarks_, "\n") + connection_.take_output(); }

 private:
  /// coverlet rewrites the user's assemblies, so even a cancelled run must wait for it to put them back.
  class Patience final : public Job {
    bool wait(platform::Handles handles, Seconds at_most) override;
    void fail(std::string /*message*/, std::string /*output*/) override {}
    void note(std::string /*message*/) override {}
  };

  void send(std::string_view type, const Json& payload);
  std::optional<Json> receive(std::string_view type);

  Patience patience_;
  Connection connection_;
  Strings remarks_;
  bool has_failed_ = false;
  bool is_finished_ = false;
};

}  // namespace muster::dotnet
