#include "agent/environment/displays.h"

#include "base/crypto.h"
#include "base/error.h"
#include "base/log.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/helpers.h"
#include "platform/system.h"

namespace muster {
namespace {

constexpr Seconds patience_s = 60;
constexpr Seconds nudge_every_s = 50;

/// An X authority file with one secret, for any address and display. Each field starts with its length.
std::string new_authority() {
  using namespace std::string_literals;
  const std::string any_address_and_display = "\xff\xff\0\0\0\0"s;
  return any_address_and_display + "\0\x12MIT-MAGIC-COOKIE-1\0\x10"s + random_hex(8);
}

/// Empty if it succeeded.
std::string failure_of(Strings words, const StringMap& environment) {
  try {
    const platform::Completed done = platform::run_to_end({std::move(words), {}, environment}, patience_s);
    return done.status.succeeded() ? "" : describe(done.status) + ": " + std::string(trim(done.output));
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

void check_xvfb(const StringMap& environment) {
  if (platform::is_windows) throw InputError("Windows has no virtual displays", "use an agent with --display desktop");
  if (!platform::find_program("Xvfb", environment)) throw InputError("there is no Xvfb in PATH", "install xvfb");
}

VirtualDisplay::VirtualDisplay(const StringMap& environment, const fs::path& folder)
    : authority_(folder / "authority") {
  check_xvfb(environment);
  fs::create_directories(folder);
  platform::write_private_file(authority_, new_authority());
  // It takes the first free number, and prints that when it is ready.
  Strings words = split("Xvfb -displayfd 1 -screen 0 1280x1024x24 -nolisten tcp -noreset -s 0 -auth", ' ');
  words.push_back(authority_.string());
  server_.emplace(platform::Command{.arguments = words, .environment = environment, .errors = folder / "log"});
  std::string number;
  if (!platform::read_until(*server_, "\n", number, steady_now() + patience_s)) {
    throw Error("Xvfb did not start: " + std::string(trim(read_file(folder / "log"))));
  }
  name_ = ":" + std::string(trim(number));
}

VirtualDisplay::~VirtualDisplay() { platform::interrupt(*server_, patience_s); }

void VirtualDisplay::add_variables(StringMap& environment) const {
  environment["DISPLAY"] = name_;
  environment["XAUTHORITY"] = authority_.string();
  environment.erase("WAYLAND_DISPLAY");
}

AwakeDesktop::AwakeDesktop(const StringMap& environment) {
  if constexpr (platform::is_windows) {
    platform::keep_display_on();
    return;
  }
  if (!environment.contains("DISPLAY") && !environment.contains("WAYLAND_DISPLAY")) {
    throw InputError("there is no desktop: DISPLAY is not set",
                     "start the agent on one, or use --display xvfb or none");
  }
  const std::string failure = failure_of({"xset", "s", "off"}, environment);
  if (!failure.empty()) log_warning("the screen saver may stay on, since xset failed: " + failure);
  // Not every X server has power saving, and a desktop with a screen saver of its own needs telling again and again.
  nudger_ = std::jthread([this, environment] {
    failure_of({"xset", "-dpms"}, environment);
    while (stop_.wait({}, steady_now() + nudge_every_s)) failure_of({"xdg-screensaver", "reset"}, environment);
  });
}

}  // namespace muster
