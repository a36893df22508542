#include <fmt/core.h>

#include <algorithm>

#include "formats/visual_studio/files.h"
#include "formats/visual_studio/setting.h"

namespace muster::visual_studio {
namespace {

constexpr int most_linked_files = 1000;

class Reader {
 public:
  Reader(SuiteRequest& request, Strings& notes) : request_(request), suite_(request.suite), notes_(notes) {}

  void read(const fs::path& file) {
    const SettingsFile ordered(file, {"OrderedTest"}, notes_);
    const Setting root = ordered.root();
    const bool continues = root.flag("continueAfterFailure").value_or(false);
    if (open_files_.empty()) suite_.continue_after_failure = continues;
    if (continues != suite_.continue_after_failure) {
      root.fail("continueAfterFailure differs from that of the ordered test that links to this one", "make them agree");
    }
    open_files_.push_back(fs::canonical(file));
    for (const Setting& link : root.all("TestLinks/TestLink")) {
      if (link.flag("enabled").value_or(true)) follow(link);
    }
    open_files_.pop_back();
    if (open_files_.empty() && suite_.order.empty())
      root.fail("this ordered test has no tests", "add or enable a link");
  }

 private:
  void follow(const Setting& link) {
    const fs::path storage = link.path("storage");
    const std::string extension = lower(storage.extension().string());
    if (extension == ".orderedtest") {
      if (std::ranges::count(open_files_, fs::weakly_canonical(storage)) > 0) link.fail("this link leads back here");
      if (++links_followed_ > most_linked_files) link.fail("an ordered test links to at most 1,000 others");
      read(storage);
      return;
    }
    const std::string name = link.required("name");
    if (extension != ".dll" && extension != ".exe") {
      link.fail(name + " is not a test in an assembly", "an ordered test can link to unit tests and ordered tests");
    }
    if (!suite_.target.empty() && suite_.target != storage) {
      link.fail(fmt::format("{} is in another assembly than the tests before it", name),
                "an ordered test runs in one process; make one for each assembly");
    }
    const std::string entry = name + "@" + lower(link.required("id"));
    if (std::ranges::count(suite_.order, entry) > 0) {
      link.fail(name + " is linked twice", "a test has one verdict in a run; add a second method that calls it");
    }
    if (suite_.order.empty()) request_.place = link.place();
    suite_.target = storage.string();
    suite_.order.push_back(entry);
  }

  SuiteRequest& request_;
  Suite& suite_;
  Strings& notes_;
  std::vector<fs::path> open_files_;
  int links_followed_ = 0;
};

}  // namespace

void apply_ordered_test(const fs::path& file, PlanFile& plan) {
  SuiteRequest request = plan.defaults;
  request.suite.name = file.filename().string();
  Reader(request, plan.notes).read(file);
  plan.suites.push_back(std::move(request));
}

}  // namespace muster::visual_studio
