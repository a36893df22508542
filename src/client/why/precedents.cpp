#include "client/why/precedents.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/traits.h"

namespace muster::client {
namespace {

// With its punctuation, a request stays within the controller's limit.
constexpr std::size_t most_bytes_of_tests_asked = 60'000;

}  // namespace

Precedents fetch_precedents(Connection& connection, const RunView& view) {
  if (view.run.id == 0 || view.tally().failures() == 0) return {};
  std::vector<const TestView*> failed;
  Strings asked;
  std::size_t bytes = 0;
  for (const TestView& test : view.results()) {
    if (!is_failure(test.outcome())) continue;
    const SourceView& source = view.sources[test.source];
    const StringMap configuration = shown_configuration(source.configuration, test.listed.traits);
    const nlohmann::json entry{{"source", source.name},
                               {"name", test.listed.name},
                               {"parent", view.tests[test.id].listed.name},
                               {"configuration", muster::describe(configuration)}};
    std::string text = entry.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    bytes += text.size();
    if (bytes > most_bytes_of_tests_asked || failed.size() == most_precedents_at_once) break;
    failed.push_back(&test);
    asked.push_back(std::move(text));
  }
  Precedents precedents;
  try {
    const std::string reply = connection.call("POST", fmt::format("runs/{}/precedents", view.run.id),
                                              fmt::format(R"({{"tests":[{}]}})", join(asked, ",")));
    const auto texts = nlohmann::json::parse(reply).get<Strings>();
    for (std::size_t index = 0; index < failed.size(); ++index) {
      if (!texts.at(index).empty()) precedents.emplace(failed[index], texts[index]);
    }
  } catch (const std::exception&) {
    return {};
  }
  return precedents;
}

}  // namespace muster::client
