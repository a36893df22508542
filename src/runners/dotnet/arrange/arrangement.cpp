#include "runners/dotnet/arrange/arrangement.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/disjoint_names.h"
#include "base/error.h"
#include "model/host_lock.h"
#include "model/plan/filter.h"
#include "platform/system.h"
#include "runners/dotnet/arrange/marks.h"
#include "runners/dotnet/arrange/nunit_where.h"

namespace muster::dotnet {
namespace {

/// A lock with this capacity never holds back those who take one share. Taking them all shuts everyone out.
constexpr std::uint32_t all_shares = 1'000'000;

std::string namespace_of(const std::string& type) { return type.substr(0, type.rfind('.') + 1); }

struct TestClass {
  std::vector<TypeIndex::Ancestor> lineage;
  Marks marks;
  bool whole = false;  ///< Its tests stay in one host.
};

class Arranger {
 public:
  Arranger(const Catalogue& catalogue, const SuiteSetup& setup, const Parallelism& declared)
      : catalogue_(catalogue), setup_(setup), declared_(declared), index_(setup.module) {}

  /// Why the whole assembly must run in one host, or nothing.
  std::string read_marks() {
    if (setup_.module.framework == TestFramework::other) return "Muster does not know its framework's attributes";
    add_marks(assembly_, setup_.module.assembly.attributes, "", index_);
    assembly_.parallel_methods |= setup_.module.framework == TestFramework::tunit;
    if (const std::string scope = setup_.settings.get("MSTest.Parallelize.Scope"); !scope.empty()) {
      assembly_.parallel_methods = equal_ignoring_case(scope, "MethodLevel");
    }
    std::string obstacle = declared_.turned_off_by;
    if (setup_.collector == CoverageCollector::microsoft || setup_.has_argument("--coverage") ||
        setup_.has_argument("--coverlet")) {
      obstacle = "the coverage of several hosts could not be merged";
    }
    if (assembly_.apart || assembly_.serial) obstacle = "an attribute on the assembly turns parallel runs off";
    for (std::size_t position = 0; position < catalogue_.size(); ++position) {
      const FoundTest& test = catalogue_[position];
      const TestClass& owner = class_named(plain_type_name(test.type));
      if (owner.lineage.empty() || owner.lineage.front().type == nullptr) {
        obstacle = fmt::format("the attributes of {} are not in the assembly", test.full_name);
      }
      tests_.push_back(marks_of(test, owner));
    }
    return obstacle;
  }

  Arrangement arrange(const std::string& obstacle, const Slot& slot) {
    const bool in_one_host = !obstacle.empty();
    tests_.resize(catalogue_.size(), assembly_);
    if (!in_one_host) join_marked_tests();
    const fs::path source = setup_.suite.name;
    Arrangement result{.obstacle = obstacle};
    const Filter filter(setup_.own_filter());
    // As under `dotnet test`, NUnit's own selection gives way to a filter.
    const bool has_filter = !setup_.own_filter().empty() || !setup_.scope.filter.empty();
    const bool is_nunit = setup_.module.framework == TestFramework::nunit;
    const std::string where = is_nunit && !has_filter ? setup_.settings.get("NUnit.Where") : "";
    const TestPredicate is_wanted = parse_nunit_where(where);
    result.placement = placement_on(slot, in_one_host);
    const std::shared_ptr<Constraints> placement = std::make_shared<Constraints>(result.placement);
    for (std::size_t position = 0; position < catalogue_.size(); ++position) {
      if (!is_wanted(catalogue_[position])) continue;
      result.tests_in_a_plain_run += is_explicit(position) ? 0 : 1;
      TestCase test = catalogue_.describe(position);
      // Visual Studio's filters know an assembly without its extension.
      if (source.extension() == ".dll") test.properties.push_back({"Assembly", source.stem().string()});
      if ((setup_.only_explicit && !is_explicit(position)) || !filter.matches(test, setup_.suite.name)) continue;
      test.together = in_one_host || setup_.scope.keeps_sources_whole ? "the assembly" : bonds_.root(bond_of(position));
      const bool has_own = is_explicit(position) || (setup_.spread && (any_apart_ || !tests_[position].locks.empty()));
      test.constraints = has_own ? std::make_shared<Constraints>(*placement) : placement;
      if (!in_one_host && setup_.spread) add_locks(test, tests_[position]);
      listed_.push_back(position);
      result.tests.push_back(std::move(test));
    }
    if (!setup_.only_explicit) settle_explicit_tests(result.tests, setup_.own_filter() + setup_.scope.filter + where);
    if (setup_.module.framework == TestFramework::tunit) pull_in_dependencies(result.tests);
    result.is_selected = selected_among(result.tests);
    if (!setup_.scope.names.empty()) pull_in_twins(result);
    if (!setup_.scope.names.empty() && !setup_.scope.is_replay) pull_in_predecessors(result);
    result.positions = listed_;
    for (const Marks& marks : tests_) result.may_repeat.push_back(marks.may_repeat);
    return result;
  }

 private:
  Constraints placement_on(const Slot& slot, bool in_one_host) const {
    if (setup_.spread) return {.slots = setup_.threads.value_or(1)};
    const unsigned threads = setup_.threads.value_or(assembly_.serial || assembly_.apart ? 1 : declared_.threads);
    // `dotnet test` starts a solution's assemblies side by side, though each of them would fill the machine.
    const unsigned cores = platform::usable_cpus();
    const unsigned share = slot.count < cores ? slot.count : std::max(1U, slot.count / setup_.scope.suites);
    Constraints placement{.slots = threads == Parallelism::one_for_each_core ? share : threads};
    const bool could_spread = !in_one_host && setup_.collector == CoverageCollector::none;
    placement.locks = {host_lock(setup_.suite.name, threads == 1 && could_spread)};
    return placement;
  }

  TestClass& class_named(const std::string& name) {
    const auto [entry, is_new] = classes_.try_emplace(name);
    TestClass& found = entry->second;
    if (!is_new) return found;
    found.lineage = index_.lineage({name, ""});
    found.marks = assembly_;
    Marks members;
    for (const auto& [ancestor, type] : found.lineage) {
      if (type == nullptr) continue;
      add_marks(found.marks, type->attributes, ancestor.assembly, index_);
      for (const auto& [method, attributes] : type->methods) add_marks(members, attributes, ancestor.assembly, index_);
    }
    const bool sequenced = members.order || !members.dependencies.empty() || found.marks.serial;
    const bool divisible = found.marks.parallel_methods && !found.marks.class_set_up && !members.class_set_up;
    found.whole = sequenced || !(divisible || setup_.suite.isolation == Isolation::test);
    if (found.marks.order) ordered_namespaces_.insert(namespace_of(name));
    return found;
  }

  Marks marks_of(const FoundTest& test, const TestClass& owner) {
    Marks marks = owner.marks;
    marks.order.reset();
    for (const auto& [ancestor, type] : owner.lineage) {
      if (type != nullptr && type->methods.contains(test.method)) {
        add_marks(marks, type->methods.at(test.method), ancestor.assembly, index_);
      }
    }
    return marks;
  }

  /// Empty for a test that may run anywhere.
  std::string bond_of(std::size_t position) const {
    const FoundTest& test = catalogue_[position];
    std::string type = plain_type_name(test.type);
    if (classes_.at(type).whole || setup_.suite.isolation == Isolation::group) return type;
    if (!tests_[position].bonds.empty()) return tests_[position].bonds.front();
    // Another agent may list other values for a method's rows, and rows with one id can only be asked for together.
    if (catalogue_.siblings(position).size() > 1 && setup_.suite.isolation != Isolation::test) return method_key(test);
    return catalogue_.with_id(test.id).size() > 1 ? test.id : "";
  }

  /// A collection's definition carries the marks of the classes in it.
  void apply_collection_definitions() {
    std::set<std::string> apart;
    for (const auto& [name, type] : setup_.module.assembly.types) {
      for (const Attribute& attribute : type.attributes) {
        if (attribute.type.name != "Xunit.CollectionDefinitionAttribute") continue;
        if (!attribute.texts.empty()) bonds_.join(collection_bond(name), collection_bond(attribute.texts.front()));
        if (attribute.value_of("DisableParallelization") == "1") apart.insert(bonds_.root(collection_bond(name)));
      }
    }
    for (Marks& marks : tests_) {
      for (const std::string& bond : marks.bonds) marks.apart |= apart.contains(bonds_.root(bond));
    }
  }

  /// One host keeps such tests apart by itself, where locks would need a host for each.
  void bond_locked_tests() {
    for (Marks& marks : tests_) {
      if (marks.apart) marks.bonds.emplace_back("apart from the rest");
      for (const auto& [resource, exclusive] : marks.locks) marks.bonds.push_back("lock " + resource);
    }
  }

  void join_classes(const std::string& name, const std::string& bond) {
    classes_.at(name).whole = true;
    bonds_.join(name, bond);
  }

  void join_marked_tests() {
    apply_collection_definitions();
    const bool is_isolated = setup_.suite.isolation == Isolation::test || setup_.suite.isolation == Isolation::group;
    if (!setup_.spread && !is_isolated) bond_locked_tests();
    for (const auto& [name, found] : classes_) {
      // Ordered fixtures run before the others in their namespace, which may rely on that.
      for (const std::string& space : ordered_namespaces_) {
        if (name.starts_with(space)) join_classes(name, space + "*");
      }
    }
    std::set<std::pair<std::string, std::string>> dependent_classes;
    for (std::size_t position = 0; position < tests_.size(); ++position) {
      for (const Dependency& dependency : tests_[position].dependencies) {
        dependent_classes.emplace(plain_type_name(catalogue_[position].type), dependency.type);
      }
    }
    for (const auto& [dependent, needed] : dependent_classes) {
      join_classes(dependent, dependent);
      for (const auto& [name, found] : classes_) {
        if (is_a(found, needed)) join_classes(name, dependent);
      }
    }
    for (std::size_t position = 0; position < tests_.size(); ++position) {
      for (const std::string& bond : tests_[position].bonds) bonds_.join(bond_of(position), bond);
      any_apart_ |= tests_[position].apart;
    }
  }

  static bool is_a(const TestClass& found, const std::string& type) {
    return std::ranges::any_of(found.lineage, [&](const auto& ancestor) { return ancestor.name.name == type; });
  }

  void add_locks(TestCase& test, const Marks& marks) const {
    const auto add = [&](const std::string& resource, bool exclusive) {
      test.constrain().locks.push_back({.name = setup_.suite.name + resource,
                                        .scope = LockScope::run,
                                        .capacity = all_shares,
                                        .amount = exclusive ? all_shares : 1});
    };
    if (any_apart_) add("", marks.apart);
    for (const auto& [resource, exclusive] : marks.locks) add(": " + resource, exclusive);
  }

  bool is_explicit(std::size_t position) const {
    return catalogue_[position].is_explicit || tests_[position].is_explicit;
  }

  /// By position in the catalogue.
  std::vector<bool> selected_among(const std::vector<TestCase>& tests) const {
    const Filter filter(setup_.scope.filter);
    const std::set<std::string_view> named(setup_.scope.names.begin(), setup_.scope.names.end());
    std::vector<bool> is_selected(catalogue_.size());
    for (std::size_t index = 0; index < tests.size(); ++index) {
      is_selected[listed_[index]] =
          named.empty() ? filter.matches(tests[index], setup_.suite.name) : named.contains(tests[index].name);
    }
    for (const std::string_view name : named) {
      if (const std::optional<std::size_t> position = catalogue_.hiding_row(name)) is_selected[*position] = true;
    }
    return is_selected;
  }

  /// NUnit and TUnit run explicit tests if a selection holds no others.
  bool selects_only_explicit_tests(const std::vector<TestCase>& tests, const std::string& selection) const {
    if (setup_.module.framework == TestFramework::xunit || (selection.empty() && setup_.scope.names.empty()))
      return false;
    const std::vector<bool> is_selected = selected_among(tests);
    return std::ranges::all_of(listed_,
                               [&](std::size_t position) { return !is_selected[position] || is_explicit(position); });
  }

  void settle_explicit_tests(std::vector<TestCase>& tests, const std::string& selection) {
    if (selects_only_explicit_tests(tests, selection)) return;
    // Otherwise TUnit leaves them out of its results, and so does NUnit if it selects by anything but category.
    const TestFramework framework = setup_.module.framework;
    const std::string terms = lower(selection);
    const bool by_category =
        contains(terms, "category") || contains(terms, "cat ") || contains(terms, "cat=") || contains(terms, "cat!");
    const bool are_left_out =
        framework == TestFramework::tunit || (framework == TestFramework::nunit && !terms.empty() && !by_category);
    const char* reason = setup_.xunit_explicit == XunitExplicit::only ? "it is not explicit" : "it is explicit";
    std::vector<TestCase> kept;
    std::vector<std::size_t> positions;
    for (std::size_t index = 0; index < tests.size(); ++index) {
      if (is_explicit(listed_[index]) && are_left_out) continue;
      if (is_explicit(listed_[index])) tests[index].constrain().skip_reason = reason;
      kept.push_back(std::move(tests[index]));
      positions.push_back(listed_[index]);
    }
    tests = std::move(kept);
    listed_ = std::move(positions);
  }

  /// Rows that look alike are numbered in the order in which they ran or were listed, so a name from an earlier run may
  /// now be another one's. A run that names one therefore has them all.
  void pull_in_twins(Arrangement& result) const {
    std::map<std::size_t, std::vector<std::uint32_t>> twins_by_first;
    for (std::uint32_t index = 0; index < result.tests.size(); ++index) {
      const FoundTest& test = catalogue_[listed_[index]];
      const Catalogue::Positions& alike = catalogue_.rows_shown_as(test, test.display_name);
      if (alike.size() > 1) twins_by_first[alike.front()].push_back(index);
    }
    for (const auto& [first, twins] : twins_by_first) {
      const auto is_named = [&](std::uint32_t index) -> bool { return result.is_selected[listed_[index]]; };
      if (std::ranges::none_of(twins, is_named)) continue;
      std::uint32_t previous = twins.back();
      for (const std::uint32_t index : twins) {
        TestCase& test = result.tests[index];
        test.constraints = std::make_shared<Constraints>(*test.constraints);
        test.constraints->pulls_in.push_back(std::exchange(previous, index));
        result.is_selected[listed_[index]] = true;
      }
    }
  }

  /// Whether NUnit's `Order` puts a test before another: in their fixture, or as part of an earlier one.
  bool is_ordered_before(std::size_t first, std::size_t second) const {
    const auto precedes = [](const Marks& one, const Marks& other) {
      return one.order && (!other.order || *one.order < *other.order);
    };
    if (catalogue_[first].type == catalogue_[second].type) return precedes(tests_[first], tests_[second]);
    const auto one = classes_.find(plain_type_name(catalogue_[first].type));
    const auto other = classes_.find(plain_type_name(catalogue_[second].type));
    return one != classes_.end() && other != classes_.end() && namespace_of(one->first) == namespace_of(other->first) &&
           precedes(one->second.marks, other->second.marks);
  }

  /// A test that is run again by name would fail without those that it builds on.
  void pull_in_predecessors(Arrangement& result) const {
    const std::vector<bool> is_named = result.is_selected;
    for (std::uint32_t earlier = 0; earlier < result.tests.size(); ++earlier) {
      const std::size_t position = listed_[earlier];
      if (is_explicit(position) || (!tests_[position].order && ordered_namespaces_.empty())) continue;
      for (std::size_t index = 0; index < result.tests.size() && !result.is_selected[position]; ++index) {
        if (!is_named[listed_[index]] || !is_ordered_before(position, listed_[index])) continue;
        std::shared_ptr<Constraints>& constraints = result.tests[index].constraints;
        constraints = std::make_shared<Constraints>(*constraints);
        constraints->pulls_in.push_back(earlier);
        result.is_selected[position] = true;
      }
    }
  }

  /// TUnit runs what a test depends on even if a filter leaves it out, so those results must count.
  void pull_in_dependencies(std::vector<TestCase>& tests) {
    std::map<std::string, std::vector<std::uint32_t>> by_class;
    for (std::uint32_t index = 0; index < tests.size(); ++index)
      by_class[plain_type_name(tests[index].group)].push_back(index);
    for (std::size_t index = 0; index < tests.size(); ++index) {
      if (tests_[listed_[index]].dependencies.empty()) continue;
      tests[index].constraints = std::make_shared<Constraints>(*tests[index].constraints);
      for (const auto& [type, method] : tests_[listed_[index]].dependencies) {
        for (const std::uint32_t other : by_class[type.empty() ? plain_type_name(tests[index].group) : type]) {
          if (method.empty() || method == catalogue_[listed_[other]].method) {
            tests[index].constrain().pulls_in.push_back(other);
          }
        }
      }
    }
  }

  const Catalogue& catalogue_;
  const SuiteSetup& setup_;
  const Parallelism& declared_;
  TypeIndex index_;
  Marks assembly_;
  std::map<std::string, TestClass> classes_;
  std::vector<Marks> tests_;         ///< By position in the catalogue.
  std::vector<std::size_t> listed_;  ///< The position of each test that goes to the scheduler.
  std::set<std::string> ordered_namespaces_;
  DisjointNames bonds_;
  bool any_apart_ = false;
};

}  // namespace

Arrangement arrange(const Catalogue& catalogue, const SuiteSetup& setup, const Parallelism& declared,
                    const Slot& slot) {
  Arranger arranger(catalogue, setup, declared);
  std::string obstacle;
  try {
    obstacle = arranger.read_marks();
  } catch (const InputError& error) {
    obstacle = error.what();
  }
  return arranger.arrange(obstacle, slot);
}

std::optional<unsigned> thread_limit(const SuiteSetup& setup, const Parallelism& declared, const Slot& slot,
                                     unsigned slots) {
  // Tests that are given by name may be given in an order.
  if (!setup.suite.order.empty() || !setup.scope.names.empty()) return 1;
  // With workers, NUnit 5.0 runs a dependent fixture but does not report it.
  if (setup.module.assembly.attributes_used.contains("NUnit.Framework.DependsOnFixtureAttribute")) return 1;
  if (setup.threads || setup.spread) return std::min(setup.threads.value_or(1), slots);
  // Fewer slots than cores say that the machine is not all Muster's.
  const unsigned cores = platform::usable_cpus();
  const unsigned wanted =
      declared.threads == Parallelism::one_for_each_core ? cores : std::min(declared.threads, cores);
  return slot.count < wanted ? std::optional(slot.count) : std::nullopt;
}

}  // namespace muster::dotnet
