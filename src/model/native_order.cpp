#include "model/native_order.h"

namespace muster {

bool keeps_native_order(const Suite& suite) {
  return suite.keeps_order && suite.isolation != Isolation::test && suite.isolation != Isolation::group;
}

std::string_view file_of(const TestCase& test) { return std::string_view(test.name).substr(0, test.name.find("::")); }

}  // namespace muster
