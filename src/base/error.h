#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace muster {

enum class ExitCode { passed = 0, failed = 1, bad_input = 2, incomplete = 3, no_tests = 4, cancelled = 130 };

/// Something the user can act on: what happened, what to do next, and the exit code that it earns.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {}, ExitCode code = ExitCode::incomplete)
      : std::runtime_error(message), hint_(std::move(hint)), code_(code) {}

  const std::string& hint() const { return hint_; }
  ExitCode code() const { return code_; }

 private:
  std::string hint_;
  ExitCode code_;
};

/// A bad command line, file or request.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message, std::string hint = {})
      : Error(message, std::move(hint), ExitCode::bad_input) {}
};

}  // namespace muster
