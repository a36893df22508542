// Screenshots and videos of an X display, by ffmpeg.

#include "collectors/collector.h"
#include "platform/helpers.h"

namespace muster::collectors {
namespace {

platform::Command grab(const HostContext& host_context, const Strings& output) {
  const auto display = host_context.environment.find("DISPLAY");
  if (display == host_context.environment.end() || display->second.empty()) {
    throw Error("there is no display", "add --xvfb, or use an agent started with --display");
  }
  Strings words = split("ffmpeg -hide_banner -nostdin -nostats -y -f x11grab -framerate 10 -draw_mouse 0", ' ');
  words.insert(words.end(), {"-probesize", "32", "-i", display->second});
  words.insert(words.end(), output.begin(), output.end());
  return host_context.command(std::move(words));
}

class Filming final : public Recording {
 public:
  /// `ready` is what ffmpeg prints once it can be stopped without loss.
  Filming(const HostContext& host_context, Strings options, fs::path file, std::string_view ready)
      : host_context_(host_context), file_(std::move(file)) {
    fs::create_directories(file_.parent_path());
    options.push_back(file_.string());
    platform::Process& ffmpeg = ffmpeg_.emplace(grab(host_context, options));
    std::string output;
    if (!platform::read_until(ffmpeg, ready, output, steady_now() + tool_patience_s)) {
      throw Error("ffmpeg did not start recording\n" + output);
    }
  }

  void before_kill() override { platform::interrupt(*ffmpeg_, tool_patience_s); }

  void end(const Ending& /*ending*/, bool keep) override {
    if (!keep) return;
    before_kill();
    // No frame was worth keeping, and a blank one at least shows that.
    if (!fs::exists(file_)) output_of(grab(host_context_, {"-frames:v", "1", file_.string()}));
  }

 private:
  const HostContext& host_context_;
  fs::path file_;
  std::optional<platform::Process> ffmpeg_;
};

class Camera final : public Collector {
 public:
  Camera(const HostContext& host_context, std::string_view options, std::string name, std::string ready)
      : options_(split(options, ' ')), name_(std::move(name)), ready_(std::move(ready)) {
    need_program("ffmpeg", host_context, "install it on the agent");
  }

  bool must_be_on_time() const override { return true; }

  std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) override {
    return std::make_unique<Filming>(host_context, options_, folder / name_, ready_);
  }

 private:
  Strings options_;
  std::string name_;
  std::string ready_;
};

}  // namespace

std::unique_ptr<Collector> screenshot(const CollectorSettings& /*settings*/, const RunInfo& run_info) {
  // By the time a test is known to have failed, it has closed its windows. So each changed frame that is not all black
  // replaces the last.
  return std::make_unique<Camera>(
      run_info.host_context,
      "-vf format=yuv444p,mpdecimate,signalstats,metadata=select:key=lavfi.signalstats.YMAX:value=32:function=greater "
      "-vsync vfr -threads 1 -compression_level 1 -update 1",
      "screenshot.png", "Stream mapping");
}

std::unique_ptr<Collector> video(const CollectorSettings& /*settings*/, const RunInfo& run_info) {
  // Browsers play H.264 only with even sides and this pixel format.
  return std::make_unique<Camera>(run_info.host_context,
                                  "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p -c:v libx264 -preset ultrafast "
                                  "-tune zerolatency -threads 1 -movflags +faststart",
                                  "video.mp4", "Output #0");
}

}  // namespace muster::collectors
