#include "client/why/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/plan/filter.h"

namespace muster::client {
namespace {

constexpr std::size_t most_named = 3;

std::string names_or_count(const std::vector<NamedTest>& tests) {
  if (tests.size() > most_named) return counted(tests.size(), "test");
  Strings names;
  for (const NamedTest& test : tests) names.push_back(test.name);
  return join(names, " and ");
}

std::string company_in(const Arrangement& arrangement) {
  if (!arrangement.after.empty()) return "after " + names_or_count(arrangement.after);
  return arrangement.beside.empty() ? "alone" : "beside " + names_or_count(arrangement.beside);
}

std::string share_of(std::size_t runs, const Evidence& evidence) {
  return fmt::format("{} of {}", runs, counted(evidence.runs(), "run"));
}

/// What was tried, for an answer that names no cause.
std::string extent_of(const Inquiry& inquiry, const Finding& finding) {
  std::size_t runs = 0;
  bool with_predecessors = false;
  bool with_neighbours = false;
  std::size_t other_agents = 0;
  for (const Evidence& evidence : finding.tried) {
    runs += evidence.runs();
    with_predecessors |= !evidence.arrangement.after.empty();
    with_neighbours |= !evidence.arrangement.beside.empty();
    if (evidence.arrangement.agent != inquiry.suspects.agent) ++other_agents;
  }
  Strings ways{"alone"};
  if (with_predecessors) ways.emplace_back("after the tests that come before it");
  if (with_neighbours) ways.emplace_back("beside its neighbours");
  if (other_agents > 0) ways.push_back("on " + counted(other_agents, "other agent"));
  const std::string absent = inquiry.agent == inquiry.suspects.agent
                                 ? ""
                                 : fmt::format("; {}, where it failed, is not available", inquiry.agent);
  return fmt::format("{} ({}{})", counted(runs, "run"), join(ways, ", "), absent);
}

std::string sentence_for(const Inquiry& inquiry, const Finding& finding) {
  const Evidence& failing = finding.failing;
  const Evidence& passing = finding.passing;
  const std::string failed = share_of(failing.failures, failing);
  const std::string passed = share_of(passing.passes, passing);
  switch (finding.cause) {
    case Cause::polluter:
      return fmt::format("is polluted by {}: it failed in {} afterwards, and passed in {} alone",
                         names_or_count(failing.arrangement.after), failed, passed);
    case Cause::missing_predecessor:
      return fmt::format("needs {} to run before it: it passed in {} afterwards, and failed in {} alone",
                         names_or_count(passing.arrangement.after), passed, failed);
    case Cause::neighbour:
      return fmt::format("clashes with its neighbour{} {}: it failed in {} at the same time, and passed in {} alone",
                         failing.arrangement.beside.size() > 1 ? "s," : "", names_or_count(failing.arrangement.beside),
                         failed, passed);
    case Cause::agent:
      return fmt::format("depends on the agent: it failed in {} on {}, and passed in {} on {}", failed,
                         failing.arrangement.agent, passed, passing.arrangement.agent);
    case Cause::chance:
      return fmt::format("fails by chance, or by something that outlasts a run: it failed in {} {}", failed,
                         describe(failing.arrangement));
    case Cause::itself:
      return "fails by itself: it failed in all " + extent_of(inquiry, finding);
    case Cause::not_reproduced:
      return fmt::format("did not fail again in {}, so the cause is chance or something that these did not repeat",
                         extent_of(inquiry, finding));
    case Cause::unclear:
      break;
  }
  return fmt::format("has no confirmed cause after {}, though it failed in {} {}", extent_of(inquiry, finding), failed,
                     describe(failing.arrangement));
}

std::string command_for(const Inquiry& inquiry, const Arrangement& arrangement) {
  std::string command = fmt::format("muster runs replay {}{} {}", inquiry.remote ? "--remote " : "", inquiry.run,
                                    shell_quote(inquiry.title));
  // A name that begins with a dash must be joined to its option.
  const auto add = [&](std::string_view option, const std::string& value) {
    command += fmt::format(" {}{}{}", option, value.starts_with('-') ? '=' : ' ', shell_quote(value));
  };
  const auto& usual = inquiry.suspects.predecessors;
  if (arrangement.after.size() <= most_named || usual.empty() || arrangement.after != usual.front()) {
    for (const NamedTest& test : arrangement.after) add("--after", test.name);
  }
  for (const NamedTest& test : arrangement.beside) add("--beside", test.name);
  if (arrangement.after.empty() && arrangement.beside.empty()) command += " --alone";
  if (!arrangement.agent.empty()) add("--agent", arrangement.agent);
  return command;
}

/// JSON's escapes are all valid in TOML.
std::string as_toml_string(const std::string& text) { return nlohmann::json(valid_utf8(text)).dump(); }

Strings rule_for(const std::vector<NamedTest>& tests, std::string setting) {
  Strings conditions;
  for (const NamedTest& test : tests) conditions.push_back("FullyQualifiedName=" + Filter::escape(test.name));
  return {"[[rule]]", "filter = " + as_toml_string(join(conditions, "|")), std::move(setting)};
}

void add_rule(Explanation& explanation, const Inquiry& inquiry, const Finding& finding) {
  const Arrangement& failing = finding.failing.arrangement;
  if (finding.cause == Cause::polluter && inquiry.shares_process) {
    explanation.advice = "If the state that it meets is in the process, and not in a file, this keeps them apart:";
    explanation.rule = {"[run]", "isolate = \"test\""};
  } else if (finding.cause == Cause::missing_predecessor && inquiry.shares_process) {
    explanation.advice = "This keeps each suite in one process and in order, when all its tests are selected:";
    explanation.rule = {"[run]", "slice = \"assembly\""};
  } else if (finding.cause == Cause::neighbour && failing.beside.size() == 1) {
    explanation.advice = "This keeps them from running at the same time:";
    explanation.rule = rule_for({inquiry.test, failing.beside.front()}, "lock = " + as_toml_string(inquiry.test.name));
  } else if (finding.cause == Cause::neighbour) {
    explanation.advice = "This keeps other tests from running at the same time:";
    explanation.rule = rule_for({inquiry.test}, "alone = true");
  } else if (finding.cause == Cause::agent) {
    explanation.advice = "This keeps it off that agent:";
    explanation.rule = rule_for({inquiry.test}, "require = " + as_toml_string("name!=" + failing.agent));
  }
}

}  // namespace

std::string describe(const Arrangement& arrangement) {
  return company_in(arrangement) + (arrangement.agent.empty() ? "" : " on " + arrangement.agent);
}

Explanation explain(const Inquiry& inquiry, const Finding& finding) {
  Explanation explanation{fmt::format("{} {}.", inquiry.title, sentence_for(inquiry, finding))};
  if (finding.failing.failures > 0) explanation.command = command_for(inquiry, finding.failing.arrangement);
  add_rule(explanation, inquiry, finding);
  return explanation;
}

}  // namespace muster::client
