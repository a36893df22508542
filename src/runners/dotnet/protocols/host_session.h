#pragma once

// A conversation with one test host, whichever protocol it speaks.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/run/outcome.h"
#include "model/test_case.h"
#include "runners/dotnet/launch.h"
#include "runners/dotnet/protocols/connection.h"
#include "runners/dotnet/protocols/json_fields.h"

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
  std::string fixture;  ///< In NUnit only, the full name of its fixture, with any arguments.
  std::string adapter;  ///< "executor://mstestadapter/v2".
  bool method_is_guessed = false;
};

/// Works out the names that a host left out.
void complete_names(FoundTest& test);

/// What a host is asked to run. With nothing in it, that is everything.
struct Selection {
  std::vector<const FoundTest*> tests;
  std::map<std::string, const FoundTest*>
      suites;         ///< NUnit's fixtures and methods by full name, each with one of its tests.
  Strings arguments;  ///< The filter options of a Microsoft.Testing.Platform program.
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

  /// Reads the rest of what the host said of the test. It may be called only while the update is being delivered.
  std::function<FoundTest()> describe;

  TestResult result() const {
    return {.outcome = outcome.value_or(Outcome::failed),
            .duration_s = duration_s,
            .message = outcome == Outcome::passed ? "" : message};
  }

  /// MSTest, xUnit and TUnit may fold the failure of a shared clean-up into the result of the test before it.
  bool is_shared_clean_up_failure() const;
};

/// What a host said besides its tests.
struct Remarks {
  bool greeted = false;    ///< It got as far as answering.
  bool completed = false;  ///< It said that the request was done.
  Strings errors;
  Strings warnings;
  Strings attachments;

  /// An adapter that cannot load a class or a library only warns, and goes on with the rest.
  bool warns_of_missing_tests() const;
};

class HostSession {
 public:
  using OnUpdate = std::function<void(const Update&)>;

  virtual ~HostSession() = default;

  virtual std::vector<FoundTest> list() = 0;

  /// `tests` says how many results to expect.
  virtual void run(const Selection& selection, std::size_t tests, const OnUpdate& on_update) = 0;

  /// Whether every update leaves the host before its next test starts, so that a crash loses none.
  virtual bool reports_at_once() const { return false; }

  Connection& connection() { return connection_; }

  /// What the host said during the latest request.
  const Remarks& remarks_so_far() const { return remarks_; }
  Remarks take_remarks() { return std::exchange(remarks_, {}); }

  /// Asks the host to leave. Nothing if it had to be killed.
  std::optional<platform::ExitStatus> end() {
    say_goodbye();
    const std::optional<platform::ExitStatus> status = connection_.close();
    read_last_words();
    return status;
  }

 protected:
  virtual void say_goodbye() = 0;
  virtual void read_last_words() {}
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

/// The selectors of `tests`, as the inside of a JSON array.
std::string join_selectors(const std::vector<const FoundTest*>& tests);

/// Adds the files in VSTest's sets of attachments.
void read_attachment_sets(const Json& sets, Strings& files);

/// Two texts, of which either may be empty, with plain line ends.
std::string join_lines(const std::string& first, const std::string& second);

}  // namespace muster::dotnet
