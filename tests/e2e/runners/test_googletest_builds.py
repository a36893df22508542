"""GoogleTest programs that write numbers or read options in another way than most."""

import pytest
from harness import compile_cpp

# GoogleTest reads its options as it does when it is built with Abseil, which takes a minute to compile.
PROGRAM = r"""
#include <gtest/gtest.h>
#include <locale>
struct Grouped : std::numpunct<char> {
  char do_thousands_sep() const override { return ','; }
  std::string do_grouping() const override { return "\3"; }
};
struct Row : testing::Test {
  void TestBody() override {}
};
#line 1200
TEST(Money, Fails) { FAIL(); }
int main(int argc, char** argv) {
  std::locale::global(std::locale(std::locale(), new Grouped));
  for (int row = 0; row < 1100; ++row) {
    const std::string name = std::string(100, 'x') + std::to_string(row);
    testing::RegisterTest("Rows", name.c_str(), nullptr, nullptr, __FILE__, __LINE__, [] { return new Row; });
  }
  std::vector<std::string> words(argv, argv + argc);
  for (int at = 1; at < argc && getenv("AS_WITH_ABSEIL"); ++at) {
    if (words[at].rfind("--gtest_flagfile", 0) == 0) return 1;
    if (words[at].rfind("--flagfile", 0) == 0) argv[at] = words[at].insert(2, "gtest_").data();
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("money")
    (folder / "money.cpp").write_text(PROGRAM)
    compile_cpp(folder / "money.cpp", folder / "money", "-lgtest", "-pthread")
    return folder / "money"


@pytest.mark.parametrize("variables", [{}, {"AS_WITH_ABSEIL": "1"}], ids=["own options", "Abseil's options"])
@pytest.mark.parametrize("slots", [1, 2])
def test_a_locale_and_a_long_filter_change_nothing(muster, program, variables, slots):
    result = muster.run(program, "-j", slots, env=variables).expect(1)
    assert (result.count("passed"), result.count("failed")) == (1100, 1) and not result.errors
    assert "money.cpp:1200" in result.tests["Money.Fails"]["message"]
