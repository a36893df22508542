#include "runners/dotnet/arrange/arrangement.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "model/filter.h"
#include "runners/dotnet/arrange/marks.h"
#include "runners/dotnet/arrange/serial_settings.h"

namespace muster::dotnet {
namespace {

/// A lock with this capacity never holds back those who take one share. Taking them all shuts everyone out.
constexpr std::uint32_t all_shares = 1'000'000;

/// Names that stand for one set of tests once they are joined.
class Bonds {
 public:
  void join(const std::string& one, const std::string& other) {
    const std::string first = root(one);
    if (const std::string second = root(other); first != second) parents_[first] = second;
  }

  std::string root(std::string name) const {
    for (auto next = parents_.find(name); next != parents_.end(); next = parents_.find(name)) name = next->second;
    return name;
  }

 private:
  std::map<std::string, std::string> parents_;
};

std::string namespace_of(const std::string& type) { return type.substr(0, type.rfind('.') + 1); }

struct TestClass {
  std::vector<TypeIndex::Ancestor> lineage;
  Marks marks;
  bool whole = false;  ///< Its tests stay in one host.
};

class Arranger {
 public:
  Arranger(const Catalogue& catalogue, const SuiteSetup& setup)
      : catalogue_(catalogue), setup_(setup), index_(setup.module) {}

  /// Why the whole assembly must run in one host, or nothing.
  std::string read_marks() {
    if (setup_.module.framework == TestFramework::other) return "Muster does not know its framework's attributes";
    add_marks(assembly_, setup_.module.assembly.attributes, "", index_);
    assembly_.parallel_methods |= setup_.module.framework == TestFramework::tunit;
    if (const std::string scope = setup_.settings.get("MSTest.Parallelize.Scope"); !scope.empty()) {
      assembly_.parallel_methods = equal_ignoring_case(scope, "MethodLevel");
    }
    std::string obstacle = setting_against_parallelism(setup_);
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

  std::vector<TestCase> arrange(bool in_one_host) {
    tests_.resize(catalogue_.size(), assembly_);
    if (!in_one_host) join_marked_tests();
    const Filter filter(setup_.settings.get("RunConfiguration.TestCaseFilter"));
    std::vector<TestCase> tests;
    for (std::size_t position = 0; position < catalogue_.size(); ++position) {
      TestCase test = catalogue_.describe(position);
      if (!is_listed(position) || !filter.matches(test, setup_.suite.name)) continue;
      test.together = in_one_host ? "the assembly" : bonds_.root(bond_of(position));
      if (!in_one_host) add_locks(test, tests_[position]);
      if (setup_.threads > 1) test.constrain().slots = setup_.threads;
      if (catalogue_[position].is_explicit && !setup_.only_explicit) test.constrain().skip_reason = "it is explicit";
      listed_.push_back(position);
      tests.push_back(std::move(test));
    }
    if (setup_.module.framework == TestFramework::tunit) pull_in_dependencies(tests);
    return tests;
  }

 private:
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
    const bool sequenced = members.ordered || !members.dependencies.empty() || found.marks.serial;
    const bool divisible = found.marks.parallel_methods && !found.marks.class_set_up && !members.class_set_up;
    found.whole = sequenced || !(divisible || setup_.suite.isolation == Isolation::test);
    if (found.marks.ordered) ordered_namespaces_.insert(namespace_of(name));
    return found;
  }

  Marks marks_of(const FoundTest& test, const TestClass& owner) {
    Marks marks = owner.marks;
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
    // Rows with one id can only be asked for together.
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

  void join_classes(const std::string& name, const std::string& bond) {
    classes_.at(name).whole = true;
    bonds_.join(name, bond);
  }

  void join_marked_tests() {
    apply_collection_definitions();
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

  bool is_listed(std::size_t position) const {
    const bool is_explicit = catalogue_[position].is_explicit || tests_[position].is_explicit;
    // This xUnit does not say which tests are explicit, and sorts them out itself.
    if (setup_.module.framework == TestFramework::xunit && setup_.module.protocol != Protocol::vstest) return true;
    // TUnit leaves an explicit test out of its results; the others report it as skipped.
    return setup_.only_explicit ? is_explicit : !tests_[position].is_explicit;
  }

  /// TUnit runs what a test depends on even if a filter leaves it out, so those results must count.
  void pull_in_dependencies(std::vector<TestCase>& tests) {
    std::map<std::string, std::vector<std::uint32_t>> by_class;
    for (std::uint32_t index = 0; index < tests.size(); ++index)
      by_class[plain_type_name(tests[index].group)].push_back(index);
    for (std::size_t index = 0; index < tests.size(); ++index) {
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
  TypeIndex index_;
  Marks assembly_;
  std::map<std::string, TestClass> classes_;
  std::vector<Marks> tests_;         ///< By position in the catalogue.
  std::vector<std::size_t> listed_;  ///< The position of each test that goes to the scheduler.
  std::set<std::string> ordered_namespaces_;
  Bonds bonds_;
  bool any_apart_ = false;
};

}  // namespace

std::vector<TestCase> arrange(const Catalogue& catalogue, const SuiteSetup& setup, Job& job) {
  Arranger arranger(catalogue, setup);
  std::string obstacle;
  try {
    obstacle = arranger.read_marks();
  } catch (const InputError& error) {
    obstacle = error.what();
  }
  if (!obstacle.empty()) job.note("its tests run one after another, because " + obstacle);
  return arranger.arrange(!obstacle.empty());
}

}  // namespace muster::dotnet
