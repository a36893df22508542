#include "base/keyboard.h"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>

namespace muster {
namespace {

struct Loan {
  std::atomic<bool> has_begun = false;
  std::mutex mutex;
  std::future<std::string> line;
};

Loan& keyboard_loan() {
  static Loan loan;
  return loan;
}

}  // namespace

void Keyboard::show(std::string_view prompt) {
  keyboard_loan().has_begun = true;
  static_cast<void>(std::fwrite(prompt.data(), 1, prompt.size(), stdout));
  static_cast<void>(std::fflush(stdout));
}

std::optional<std::string> Keyboard::take_line() {
  const std::scoped_lock lock(keyboard_loan().mutex);
  std::future<std::string>& line = keyboard_loan().line;
  if (!line.valid()) {
    std::packaged_task<std::string()> read([] {
      std::string text;
      return std::getline(std::cin, text) ? text + '\n' : "";
    });
    line = read.get_future();
    // A read cannot be interrupted, and must not keep a cancelled run from ending.
    std::thread(std::move(read)).detach();
  }
  return line.wait_for(std::chrono::seconds(0)) == std::future_status::ready ? std::optional(line.get()) : std::nullopt;
}

bool Keyboard::is_lent() { return keyboard_loan().has_begun; }

}  // namespace muster
