#include "runners/dotnet/arrange/xunit_explicit.h"

#include <set>

#include "base/capture.h"
#include "runners/dotnet/arrange/catalogue.h"
#include "runners/follow.h"

namespace muster::dotnet {
namespace {

/// Reads what `-list discovery` prints: a line of JSON for each test.
class ExplicitTests {
 public:
  void read(std::string_view bytes) {
    unread_ += bytes;
    std::size_t start = 0;
    for (std::size_t end = 0; (end = unread_.find('\n', start)) != std::string::npos; start = end + 1)
      read_line(std::string_view(unread_).substr(start, end - start));
    unread_.erase(0, start);
  }

  bool has_tests() const { return !explicit_methods_.empty() || !plain_methods_.empty(); }
  std::string take_other_output() { return other_output_.take(); }

  /// A row's id changes with its values, and a method may be listed without its rows.
  bool has(const FoundTest& test) const {
    const std::string method = method_key(test);
    return ids_.contains(test.id) || (explicit_methods_.contains(method) && !plain_methods_.contains(method));
  }

 private:
  void read_line(std::string_view line) {
    const std::size_t start = line.find(R"({"$type":"test-case-discovered")");
    if (start == std::string_view::npos) return other_output_.append(std::string(line) + "\n");
    const Json test = parse_message(line.substr(start));
    const std::string method = text_field(test, "TestClassName") + "." + text_field(test, "TestMethodName");
    const bool is_explicit = field(test, "Explicit") == true;
    (is_explicit ? explicit_methods_ : plain_methods_).insert(method);
    if (is_explicit) ids_.insert(text_field(test, "TestCaseUniqueID"));
  }

  std::string unread_;
  Capture other_output_;
  std::set<std::string> ids_;
  std::set<std::string> explicit_methods_;
  std::set<std::string> plain_methods_;
};

}  // namespace

bool mark_explicit_tests(const Launch& launch, Job& job, std::vector<FoundTest>& tests) {
  Launch own_runner = launch;
  own_runner.arguments.clear();
  platform::Process process =
      launch.launcher.start(own_runner.command({"-automated", "-list", "discovery", "-preEnumerateTheories"}));
  ExplicitTests found;
  if (!follow(process, job, [&](std::string_view bytes) { found.read(bytes); })) return false;
  if (!process.kill().succeeded() || !found.has_tests()) {
    job.fail("xUnit did not say which of its tests are explicit", found.take_other_output());
    return false;
  }
  for (FoundTest& test : tests) test.is_explicit = found.has(test);
  return true;
}

void apply_explicit_mode(XunitExplicit mode, std::vector<FoundTest>& tests) {
  if (mode == XunitExplicit::off) return;
  for (FoundTest& test : tests) test.is_explicit = mode == XunitExplicit::only && !test.is_explicit;
}

}  // namespace muster::dotnet
