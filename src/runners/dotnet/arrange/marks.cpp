#include "runners/dotnet/arrange/marks.h"

#include <algorithm>

namespace muster::dotnet {
namespace {

using Reader = void (*)(const Attribute&, Marks&);

std::string first_of(const Strings& values) { return values.empty() ? "" : values.front(); }

std::uint32_t first_number(const Attribute& attribute, std::uint32_t otherwise) {
  return attribute.numbers.empty() ? otherwise : attribute.numbers.front();
}

void keep_apart(const Attribute& /*attribute*/, Marks& marks) { marks.apart = true; }
void keep_order(const Attribute& attribute, Marks& marks) {
  marks.order = static_cast<std::int32_t>(first_number(attribute, 0));
}
void keep_serial(const Attribute& /*attribute*/, Marks& marks) { marks.serial = true; }
void note_class_set_up(const Attribute& /*attribute*/, Marks& marks) { marks.class_set_up = true; }

void read_dependency(const Attribute& attribute, Marks& marks) {
  marks.dependencies.push_back({first_of(attribute.types), first_of(attribute.texts)});
}

void read_mstest_parallelize(const Attribute& attribute, Marks& marks) {
  marks.serial |= attribute.value_of("Workers") == "1";
  marks.parallel_methods |= attribute.value_of("Scope") == "1";
}

void read_mstest_lock(const Attribute& attribute, Marks& marks) {
  marks.locks[first_of(attribute.texts)] |= attribute.value_of("Mode") != "1";
}

void read_nunit_parallelizable(const Attribute& attribute, Marks& marks) {
  constexpr std::uint32_t none = 2;
  constexpr std::uint32_t children = 256;
  marks.apart |= (first_number(attribute, 0) & none) != 0;
  marks.parallel_methods |= (first_number(attribute, 0) & children) != 0;
}

void read_nunit_workers(const Attribute& attribute, Marks& marks) { marks.serial |= first_number(attribute, 0) <= 1; }

void read_xunit_collection(const Attribute& attribute, Marks& marks) {
  marks.bonds.push_back(collection_bond(first_of(attribute.texts.empty() ? attribute.types : attribute.texts)));
}

void read_xunit_behavior(const Attribute& attribute, Marks& marks) {
  constexpr std::uint32_t collection_per_assembly = 0;
  const bool own_factory = !attribute.types.empty() || !attribute.texts.empty();
  marks.serial |= own_factory || first_number(attribute, 1) == collection_per_assembly ||
                  attribute.value_of("DisableTestParallelization") == "1" ||
                  attribute.value_of("MaxParallelThreads") == "1";
}

void read_xunit_parallelization(const Attribute& attribute, Marks& marks) {
  marks.serial |= attribute.value_of("Mode") == "0" || attribute.value_of("MaxThreads") == "1";
}

void read_tunit_not_in_parallel(const Attribute& attribute, Marks& marks) {
  marks.apart |= attribute.texts.empty();
  for (const std::string& key : attribute.texts) marks.locks[key] = true;
  if (attribute.named.contains("Order")) marks.bonds.push_back("order " + first_of(attribute.texts));
}

void read_tunit_group(const Attribute& attribute, Marks& marks) {
  marks.apart = true;
  marks.bonds.push_back("group " + first_of(attribute.texts));
}

// Only TUnit can run the code that gives the limit, and one host keeps to any.
void read_tunit_limiter(const Attribute& attribute, Marks& marks) {
  marks.bonds.push_back("limiter " + first_of(attribute.types));
}

void read_tunit_hook(const Attribute& attribute, Marks& marks) {
  constexpr std::uint32_t class_hook = 1;
  marks.class_set_up |= first_number(attribute, class_hook) == class_hook;
}

bool runs_mstest_methods(const std::string& type) {
  return type.starts_with("Microsoft.VisualStudio.TestTools.UnitTesting.") &&
         (type.ends_with("TestMethodAttribute") || type.ends_with("TestClassAttribute"));
}

Reader reader_for(const std::string& type) {
  static const std::string mstest = "Microsoft.VisualStudio.TestTools.UnitTesting.";
  static const std::map<std::string, Reader> readers{
      {mstest + "DoNotParallelizeAttribute", keep_apart},
      {mstest + "ParallelizeAttribute", read_mstest_parallelize},
      {mstest + "DependsOnAttribute", read_dependency},
      {mstest + "ResourceLockAttribute", read_mstest_lock},
      {mstest + "ClassInitializeAttribute", note_class_set_up},
      {mstest + "ClassCleanupAttribute", note_class_set_up},
      {"NUnit.Framework.NonParallelizableAttribute", keep_apart},
      {"NUnit.Framework.ParallelizableAttribute", read_nunit_parallelizable},
      {"NUnit.Framework.LevelOfParallelismAttribute", read_nunit_workers},
      {"NUnit.Framework.SingleThreadedAttribute", keep_serial},
      {"NUnit.Framework.OrderAttribute", keep_order},
      {"NUnit.Framework.DependsOnTestAttribute", read_dependency},
      {"NUnit.Framework.DependsOnFixtureAttribute", read_dependency},
      {"NUnit.Framework.OneTimeSetUpAttribute", note_class_set_up},
      {"NUnit.Framework.OneTimeTearDownAttribute", note_class_set_up},
      {"Xunit.CollectionAttribute", read_xunit_collection},
      {"Xunit.CollectionBehaviorAttribute", read_xunit_behavior},
      {"Xunit.TestCollectionOrdererAttribute", keep_serial},
      {"Xunit.v3.ParallelizationAttribute", read_xunit_parallelization},
      {"TUnit.Core.NotInParallelAttribute", read_tunit_not_in_parallel},
      {"TUnit.Core.ParallelGroupAttribute", read_tunit_group},
      {"TUnit.Core.ParallelLimiterAttribute", read_tunit_limiter},
      {"TUnit.Core.DependsOnAttribute", read_dependency},
      {"TUnit.Core.ExplicitAttribute", [](const Attribute&, Marks& marks) { marks.is_explicit = true; }},
      {"TUnit.Core.BeforeAttribute", read_tunit_hook},
      {"TUnit.Core.AfterAttribute", read_tunit_hook},
      {"TUnit.Core.ClassDataSourceAttribute", note_class_set_up},
  };
  const auto found = readers.find(type);
  return found != readers.end() ? found->second : nullptr;
}

}  // namespace

std::string collection_bond(const std::string& name_or_type) { return "collection " + name_or_type; }

void add_marks(Marks& marks, const Attributes& attributes, const std::string& assembly, TypeIndex& index) {
  for (const Attribute& attribute : attributes) {
    // xUnit takes this on a collection's definition, a class, a fact or a row.
    marks.apart |= attribute.value_of("DisableParallelization") == "1";
    if (const Reader read = reader_for(attribute.type.name)) {
      read(attribute, marks);
      continue;
    }
    const std::string& home = attribute.type.assembly.empty() ? assembly : attribute.type.assembly;
    for (const TypeIndex::Ancestor& ancestor : index.lineage({attribute.type.name, home})) {
      // What a derived attribute passes to its base is code, so take the strictest reading: no arguments.
      if (const Reader read = reader_for(ancestor.name.name)) read({}, marks);
      marks.may_repeat |= ancestor.name.name != attribute.type.name && runs_mstest_methods(ancestor.name.name);
      if (ancestor.type != nullptr &&
          std::ranges::count(ancestor.type->interfaces, "Xunit.v3.ICollectionAttribute") > 0) {
        read_xunit_collection({}, marks);
      }
    }
  }
}

}  // namespace muster::dotnet
