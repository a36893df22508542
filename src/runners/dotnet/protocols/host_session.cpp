#include "runners/dotnet/protocols/host_session.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "platform/conventions.h"

namespace muster::dotnet {
namespace {

/// On Windows, adapters write "file:///C:/a", data collectors "file://C:/a", and both "file://server/share".
std::string path_in_address(const std::string& address) {
  constexpr std::string_view scheme = "file://";
  if (!address.starts_with(scheme)) return address;
  std::string rest = address.substr(scheme.size());
  if (!platform::is_windows || rest.find(':') == 1) return rest;
  return rest.starts_with('/') ? rest.substr(1) : "//" + rest;
}

}  // namespace

// Older adapters give only a full name, and newer ones add the types of a method's parameters.
void complete_names(FoundTest& test) {
  const std::string& full = test.full_name.empty() ? test.display_name : test.full_name;
  const std::string bare = full.substr(0, full.find('('));
  const std::size_t dot = bare.rfind('.');
  if (test.type.empty() && dot != std::string::npos) test.type = bare.substr(0, dot);
  test.method_is_guessed |= test.method.empty();
  if (test.method.empty()) test.method = bare.substr(dot + 1);
  test.method.erase(std::min(test.method.find_first_of("(`"), test.method.size()));
  if (test.full_name.empty()) test.full_name = test.type.empty() ? test.display_name : test.type + "." + test.method;
}

bool Update::is_shared_clean_up_failure() const {
  constexpr std::array marks{"Class Cleanup method ",          "Assembly Cleanup method ",
                             "[Test Class Cleanup Failure",    "[Test Collection Cleanup Failure",
                             "[Test Assembly Cleanup Failure", "AfterClass hook failed",
                             "AfterEveryClass hook failed",    "AfterEveryAssembly hook failed",
                             "AfterAssembly hook failed",      "AfterTestSession hook failed"};
  return outcome == Outcome::failed &&
         std::ranges::any_of(marks, [&](const char* mark) { return contains(message, mark); });
}

bool Remarks::warns_of_missing_tests() const {
  constexpr std::array marks{"failed to discover",
                             "could not load",
                             "unable to load",
                             "failed to load",
                             "exception discovering",
                             "exception during discovery",
                             "exception occurred while enumerating"};
  return std::ranges::any_of(warnings, [&](const std::string& warning) {
    const std::string text = lower(warning);
    // xUnit still runs all the rows of a theory that it could not list apart.
    return !contains(text, "falling back") &&
           std::ranges::any_of(marks, [&](const char* mark) { return contains(text, mark); });
  });
}

std::unique_ptr<HostSession> open_session(const Launch& launch, Job& job) {
  return launch.module.protocol == Protocol::vstest ? open_vstest(launch, job) : open_testing_platform(launch, job);
}

std::string join_selectors(const std::vector<const FoundTest*>& tests) {
  std::unordered_set<std::string_view> ids;
  std::string joined;
  for (const FoundTest* test : tests) {
    // MSTest runs a row as often as it is sent, and gives equal rows one id.
    if (ids.insert(test->id).second || contains(lower(test->adapter), "mstest"))
      joined.append(joined.empty() ? "" : ",").append(test->selector);
  }
  return joined;
}

void read_attachment_sets(const Json& sets, Strings& files) {
  for (const Json& set : sets) {
    for (const Json& attachment : field(set, "Attachments")) {
      // .NET writes the address as it was given, which may or may not have been escaped.
      const std::string path = path_in_address(text_field(attachment, "Uri"));
      files.push_back(fs::exists(path) ? path : percent_decode(path));
    }
  }
}

std::string join_lines(const std::string& first, const std::string& second) {
  return replace_all(first + (first.empty() || second.empty() ? "" : "\n") + second, "\r\n", "\n");
}

}  // namespace muster::dotnet
