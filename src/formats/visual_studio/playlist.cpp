// A playlist becomes a filter. That language has no "not", so a negation is carried down to each comparison.

#include <fmt/core.h>

#include "formats/visual_studio/files.h"
#include "formats/visual_studio/setting.h"
#include "model/plan/filter.h"

namespace muster::visual_studio {
namespace {

constexpr std::string_view selects_all;
constexpr std::string_view selects_none = "(Source=x&Source!=x)";

enum class Joint : bool { any, all };

std::string combine(Strings terms, Joint joint) {
  const std::string_view neutral = joint == Joint::all ? selects_all : selects_none;
  const std::string_view decisive = joint == Joint::all ? selects_none : selects_all;
  if (std::erase(terms, decisive) > 0) return std::string(decisive);
  std::erase(terms, neutral);
  if (terms.size() > 1) return "(" + join(terms, joint == Joint::all ? "&" : "|") + ")";
  return terms.empty() ? std::string(neutral) : terms.front();
}

std::string comparison(std::string_view property, char sign, std::string_view value, bool negated) {
  return fmt::format("{}{}{}{}", Filter::escape(property), negated ? "!" : "", sign,
                     value.empty() ? "None" : Filter::escape(value));
}

std::string term_for_trait(const std::string& value, bool negated) {
  // xUnit's traits are written "Name [Value]".
  const std::size_t open = value.find(" [");
  if (open == std::string::npos || !value.ends_with(']')) return comparison("TestCategory", '=', value, negated);
  return comparison(value.substr(0, open), '=', trim(value.substr(open + 2, value.size() - open - 3)), negated);
}

std::string term_for_property(const Setting& property, bool negated, Strings& assemblies) {
  const std::string name = property.required("Name");
  const std::string value = property.text("Value");
  if (name == "Solution") return std::string(negated ? selects_none : selects_all);
  if (name == "Trait") return term_for_trait(value, negated);
  if (name == "Namespace" || name == "Class" || name == "DisplayName") return comparison(name, '=', value, negated);
  if (name == "Test") return comparison("FullyQualifiedName", '=', value, negated);
  if (name == "Project") {
    if (!negated) assemblies.push_back(value);
    return comparison("Assembly", '=', value, negated);
  }
  if (name != "TestWithNormalizedFullyQualifiedName") {
    property.fail(fmt::format("Muster cannot select tests by \"{}\"", name),
                  "choose them by project, namespace, class, test or trait");
  }
  // NUnit puts a row's arguments in its full name.
  return combine({comparison("FullyQualifiedName", '=', value, negated),
                  comparison("FullyQualifiedName", '~', value + "(", negated)},
                 negated ? Joint::all : Joint::any);
}

std::string term_for(const Setting& node, bool negated, Strings& assemblies) {
  if (node.name() == "Add") return comparison("FullyQualifiedName", '=', node.required("Test"), negated);
  if (node.name() == "Property") return term_for_property(node, negated, assemblies);
  if (node.name() != "Rule") node.fail(fmt::format("a playlist has no <{}>", node.name()), "use Add, Rule or Property");
  const std::string match = lower(node.required("Match"));
  if (match != "any" && match != "all" && match != "not") {
    node.fail(fmt::format("Match is \"{}\"", node.text("Match")), "write Any, All or Not");
  }
  negated = negated != (match == "not");
  Strings terms;
  for (const Setting& child : node.all()) terms.push_back(term_for(child, negated, assemblies));
  return combine(std::move(terms), (match == "all") != negated ? Joint::all : Joint::any);
}

/// The tests, classes and namespaces that are asked for by name must exist. A row's name may be known only once it
/// runs.
void add_required(const Setting& node, Strings& required) {
  if (node.name() == "Rule") {
    if (lower(node.text("Match")) == "not") return;
    for (const Setting& child : node.all()) add_required(child, required);
    return;
  }
  const std::string name = node.name() == "Add" ? "Test" : node.text("Name");
  if (!name.starts_with("Test") && name != "Class" && name != "Namespace") return;
  Strings assemblies;
  required.push_back(term_for(node, false, assemblies));
}

}  // namespace

void apply_playlist(const fs::path& file, PlanFile& plan) {
  const SettingsFile playlist(file, {"Playlist"}, plan.notes);
  Strings terms;
  for (const Setting& node : playlist.root().all()) terms.push_back(term_for(node, false, plan.playlist_projects));
  for (const Setting& node : playlist.root().all()) add_required(node, plan.plan.required_tests);
  plan.playlists.push_back(combine(std::move(terms), Joint::any));
}

}  // namespace muster::visual_studio
