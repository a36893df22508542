// Sources: model/plan/filter

#include "model/plan/filter.h"

#include "fuzz.h"

void muster::fuzz(std::string_view input) {
  const TestCase test{.name = std::string(take_part(input, '\n')), .group = "Shop", .properties = {{"Category", "db"}}};
  if (!test.name.empty() && trim(test.name) == test.name) {
    // Whatever a test is called, its escaped name selects it.
    bool selected = false;
    unless_refused(
        [&] { selected = Filter("FullyQualifiedName=" + Filter::escape(test.name)).matches(test, "suite"); });
    require(selected);
  }
  const Filter filter(input);
  filter.custom_properties();
  if (trim(input).empty()) return;
  require(filter.matches(test, "suite") == Filter("(" + std::string(input) + ")|Category=web").matches(test, "suite"));
}
