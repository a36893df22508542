#include "runners/launcher.h"

#include "platform/files.h"

namespace muster {
namespace {

class DirectLauncher final : public Launcher {
 public:
  platform::Process start(const platform::Command& command) override { return platform::Process(command); }
  platform::Listener listen() override { return {}; }

  std::optional<fs::path> find_program(const std::string& name, const StringMap& environment) override {
    return platform::find_program(name, environment);
  }
};

}  // namespace

Launcher& direct_launcher() {
  static DirectLauncher launcher;
  return launcher;
}

}  // namespace muster
