#include "runners/javascript/node_process.h"

#include <fmt/core.h>

#include "platform/conventions.h"
#include "runners/follow.h"
#include "runners/javascript/package/package.h"
#include "runners/javascript/shim/files.h"
#include "runners/toolchain/build_tool.h"

namespace muster::javascript {
namespace {

platform::Command shim_command(const Tool& tool, const Suite& suite, const Slot& slot, const Channel& channel) {
  if (!slot.launcher.find_program("node", slot.environment))
    throw Unavailable(fmt::format("{} needs `node`, which is not on the PATH", tool.title), "install Node.js");
  // Frameworks leave what is in a folder of this name as it is, where they would compile anything else.
  const fs::path folder = slot.scratch / "node_modules" / "muster";
  fs::create_directories(folder);
  for (const auto& [name, text] : shim_scripts()) write_file(folder / name, text);
  // Jest lists each folder above its main module until it finds one, and `--changed` would count all their names.
  write_file(folder / "package.json", "{}");
  platform::Command command{concatenated({"node"}, items_of_option(suite, node_options_option)), suite.directory,
                            slot.environment};
  command.arguments.push_back((folder / fmt::format("{}.cjs", tool.runner)).string());
  command.environment["MUSTER_CHANNEL"] = channel.address();
  // As `npm test` does, for the commands that tests and web servers run.
  std::string& path = command.environment["PATH"];
  const fs::path own = suite.directory;
  for (const fs::path& owner : {folder_holding(own, fs::path("node_modules") / tool.package / "package.json"), own}) {
    if (!owner.empty()) path.insert(0, (owner / "node_modules" / ".bin").string() + platform::path_list_separator);
  }
  return command;
}

}  // namespace

NodeProcess::NodeProcess(const Tool& tool, const SuiteContext& context, const Slot& slot)
    : channel_(slot.launcher.listen()),
      process_(slot.launcher.start(shim_command(tool, context.suite, slot, channel_))) {
  const std::string artifacts = context.paths.in_place() ? "" : context.artifacts.string();
  const std::string top = context.paths.locate(context.suite.options.at(top_option)).string();
  Strings fields = concatenated({"start", std::to_string(slot.index + 1), slot.scratch.string(), artifacts, top},
                                context.suite.arguments);
  for (std::string& field : fields) field = slot.launcher.paths_inside(field);
  channel_.send(fields);
}

void NodeProcess::read_output(const OnOutput& on_output) {
  std::string bytes;
  if (process_.output().read(bytes) == 0) return;
  output_.append(bytes);
  if (on_output) on_output(bytes);
}

bool NodeProcess::order(const Strings& fields, Job& job, const OnMessage& on_message, const OnOutput& on_output) {
  output_.take();
  channel_.send(fields);
  for (bool is_last_look = false;;) {
    while (const std::optional<Message> message = channel_.receive()) {
      // What was printed before one of these belongs before it.
      if (!message->is("started") && !message->is("case")) read_output(on_output);
      if (message->is("done")) return true;
      if (message->is("error")) {
        job.fail(message->text(0), message->text(1).empty() ? Capture(output_).take() : message->text(1));
      } else if (message->is("note")) {
        job.note(message->text(0));
      } else {
        on_message(*message);
      }
    }
    read_output(on_output);
    if (is_last_look) return false;
    platform::Handles handles = process_.handles();
    channel_.add_handles(handles);
    is_last_look = process_.status() || !job.wait(std::move(handles));
    if (is_last_look) process_.kill();
  }
}

void NodeProcess::finish(Job& job) {
  const bool is_done = order({"finish"}, job, [](const Message&) {}) &&
                       follow(process_, job, [&](std::string_view bytes) { output_.append(bytes); });
  if (is_done && process_.kill().succeeded()) return;
  const HostEnd end = broken_end();
  job.fail(fmt::format("the test host {} in its tear-down", end.how), end.output);
}

}  // namespace muster::javascript
