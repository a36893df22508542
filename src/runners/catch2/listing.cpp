#include "runners/catch2/listing.h"

#include <algorithm>
#include <unordered_map>

#include "formats/xml.h"
#include "runners/follow.h"
#include "runners/xml_stream/program_runner.h"

namespace muster::catch2 {
namespace {

/// From "[a][b]".
std::vector<Property> categories_in(const std::string& tags) {
  std::vector<Property> categories;
  for (const std::string& part : split(tags, '[')) {
    if (const std::size_t end = part.find(']'); end != std::string::npos) {
      categories.push_back({"TestCategory", part.substr(0, end)});
    }
  }
  return categories;
}

platform::Completed run_with(Launcher& launcher, platform::Command program, const Strings& arguments, Job& job) {
  program.arguments.insert(program.arguments.end(), arguments.begin(), arguments.end());
  return run_keeping_output(launcher, program, job);
}

void read_version_3(const fs::path& listing, std::vector<TestCase>& tests, Strings& places) {
  const auto text_of = [](const std::optional<XmlElement>& parent, std::string_view name) {
    const std::optional<XmlElement> child = parent ? parent->child(name) : std::nullopt;
    return child ? std::string(trim(child->text())) : "";
  };
  const XmlDocument document(listing);
  for (const XmlElement& test : document.root().children("TestCase")) {
    tests.push_back({.name = text_of(test, "Name"),
                     .group = text_of(test, "ClassName"),
                     .properties = categories_in(text_of(test, "Tags"))});
    places.push_back(text_of(test.child("SourceInfo"), "File") + ":" + text_of(test.child("SourceInfo"), "Line"));
  }
}

/// A name less what wrapping it may add or drop.
std::string unwrapped(std::string name) {
  std::erase_if(name, [](char c) { return c == ' ' || c == '-'; });
  return name;
}

/// Version 2 lists for people: a name at column 2, the rest of it at column 4, tags at column 6, and a count.
struct PrintedListing {
  explicit PrintedListing(const std::string& output) {
    std::string name;
    for (const std::string& line : split(output, '\n')) {
      const std::size_t column = line.find_first_not_of(' ');
      if (column == 2) name.clear();
      if (column == 2 || column == 4) name += unwrapped(line);
      if (column == 6) tags[name] += trim(line);
      if (column == 0 && (line.ends_with(" test case") || line.ends_with(" test cases"))) {
        count = parse_number(line.substr(0, line.find(' ')));
      }
    }
  }

  std::unordered_map<std::string, std::string> tags;
  std::optional<double> count;
};

/// Its exit status is the number of tests, so only the count shows that a listing is whole.
void list_version_2(Launcher& launcher, const platform::Command& program, const platform::Completed& printed, Job& job,
                    std::vector<TestCase>& tests, Strings& places) {
  PrintedListing listing(printed.output);
  if (!listing.count) throw xml_stream::listing_failure(printed);
  const platform::Completed names = run_with(launcher, program, {"--list-test-names-only", "--verbosity", "high"}, job);
  if (names.timed_out) return;
  for (const std::string& line : split(names.output, '\n')) {
    const std::size_t end = line.rfind("\t@");
    if (end == std::string::npos) continue;
    const std::string name(line.starts_with("\"#") ? line.substr(1, end - 2) : trim(line.substr(0, end)));
    tests.push_back({.name = name, .properties = categories_in(listing.tags[unwrapped(name)])});
    places.push_back(line.substr(end + 2));
  }
  if (static_cast<double>(tests.size()) != listing.count) {
    throw HostFailure("the program's two listings of its tests disagree", names.output);
  }
}

}  // namespace

void steady(platform::Command& program) {
  // Inherited from Bazel, these would drop tests.
  for (const char* name : {"BAZEL_TEST", "TESTBRIDGE_TEST_ONLY", "TEST_SHARD_INDEX", "TEST_TOTAL_SHARDS"}) {
    program.environment.erase(name);
  }
  if (std::ranges::none_of(program.arguments,
                           [](const auto& word) { return xml_stream::is_option(word, "--order"); })) {
    program.arguments.insert(program.arguments.end(), {"--order", "decl"});
  }
}

void list_tests(platform::Command program, const Slot& slot, Job& job, std::vector<TestCase>& tests, Strings& places) {
  steady(program);
  // Version 2 accepts these options too, but prints its listing.
  const fs::path listing = slot.scratch / "listing.xml";
  const platform::Completed done =
      run_with(slot.launcher, program, {"--list-tests", "-r", "xml", "-o", listing.string()}, job);
  if (done.timed_out) return;
  if (!fs::exists(listing) || !contains(read_file_part(listing, 0, 100), "<MatchingTests")) {
    list_version_2(slot.launcher, program, done, job, tests, places);
    return;
  }
  if (!done.status.succeeded()) throw xml_stream::listing_failure(done);
  read_version_3(listing, tests, places);
}

}  // namespace muster::catch2
