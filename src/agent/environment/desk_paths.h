#pragma once

#include <memory>
#include <vector>

#include "agent/environment/namespace_watch.h"
#include "files/path_map.h"
#include "model/plan/plan.h"
#include "platform/file_view.h"
#include "runners/launcher.h"

namespace muster {

/// Starts processes that find a workspace's files at the paths which they have on the client. Runners go on using the
/// workspace's paths, which work there too. Any thread may use it.
class DeskPathsLauncher final : public Launcher {
 public:
  /// Null where that cannot be had, or the plan does not want it. Throws Unavailable if tests could then read another
  /// copy of the project in place of the shipped one.
  static std::unique_ptr<DeskPathsLauncher> make(const Plan& plan, const PathMap& paths, const fs::path& scratch,
                                                 const std::vector<fs::path>& kept_in_sight,
                                                 const StringMap& environment);

  DeskPathsLauncher(PathMap paths, std::vector<platform::FileView::Graft> grafts, std::unique_ptr<NamespaceWatch> watch,
                    platform::FileView view)
      : paths_(std::move(paths)), grafts_(std::move(grafts)), watch_(std::move(watch)), view_(std::move(view)) {}

  platform::Process start(const platform::Command& command) override;
  platform::Listener listen() override { return {}; }
  std::optional<fs::path> find_program(const std::string& name, const StringMap& environment) override;
  std::string paths_inside(std::string text) const override { return paths_.restore(std::move(text)); }
  fs::path path_outside(const fs::path& path) const override;

  platform::NativeHandle view() const { return view_.handle(); }

  NamespaceWatch& watch() const { return *watch_; }

 private:
  PathMap paths_;
  std::vector<platform::FileView::Graft> grafts_;
  std::unique_ptr<NamespaceWatch> watch_;
  platform::FileView view_;
};

/// A line to add to the message of a failure that the namespace may have caused. Empty for any other.
std::string hint_about_desk_paths(std::string_view failure);

}  // namespace muster
