#pragma once

// A conversation with one test host, whichever protocol it speaks.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/outcome.h"
#include "model/test_case.h"
#include "runners/dotnet/launch.h"
#include "runners/dotnet/protocols/connection.h"

namespace muster::dotnet {

/// A test as its framework lists it.
struct FoundTest {
  std::string id;  ///< NUnit gives rows that look alike the same one.
  std::string type;
  std::string method;
  std::string full_name;  ///< Rows share it, except in NUnit.
  std::string display_name;
  std::string selector;  ///< The JSON that asks for it.
  std::vector<Property> properties;
  bool is_explicit = false;
};

/// The start or the result of a test.
struct Update {
  std::string id;
  std::string display_name;
  std::optional<Outcome> outcome;  ///< Nothing at the start.
  Seconds duration_s = 0;
  std::string message;
  std::string output;
  Strings attachments;
};

/// What a host said besides its tests.
struct Remarks {
  bool greeted = false;    ///< It got as far as answering.
  bool completed = false;  ///< It said that the request was done.
  Strings errors;
  Strings warnings;
  Strings attachments;
};

class HostSession {
 public:
  using OnUpdate = std::function<void(const Update&)>;

  virtual ~HostSession() = default;

  virtual std::vector<FoundTest> list() = 0;
  virtual void run(const std::vector<const FoundTest*>& tests, const OnUpdate& on_update) = 0;

  /// Whether every update leaves the host before its next test starts, so that a crash loses none.
  virtual bool reports_at_once() const { return false; }

  Connection& connection() { return connection_; }

  /// What the host said during the latest request.
  Remarks take_remarks() { return std::exchange(remarks_, {}); }

  /// Asks the host to leave. Nothing if it had to be killed.
  std::optional<platform::ExitStatus> end() {
    say_goodbye();
    return connection_.close();
  }

 protected:
  virtual void say_goodbye() = 0;
  Remarks& remarks() { return remarks_; }

  HostSession(Launcher& launcher, const std::function<platform::Command(const std::string&)>& command_for,
              Unframe unframe, Job& job)
      : connection_(launcher, command_for, unframe, job) {}

 private:
  Connection connection_;
  Remarks remarks_;
};

/// Starts the host's process, with the protocol that the module speaks.
std::unique_ptr<HostSession> open_session(const Launch& launch, Job& job);
std::unique_ptr<HostSession> open_vstest(const Launch& launch, Job& job);
std::unique_ptr<HostSession> open_testing_platform(const Launch& launch, Job& job);

/// The selectors of `tests`, each id once, as the inside of a JSON array.
std::string join_selectors(const std::vector<const FoundTest*>& tests);

/// Two texts, of which either may be empty, with plain line ends.
std::string join_lines(const std::string& first, const std::string& second);

}  // namespace muster::dotnet
