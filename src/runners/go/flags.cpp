#include "runners/go/flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/error.h"

namespace muster::go {
namespace {

enum class Reader : std::uint8_t { build, vet, program, nobody, refused };

struct KnownFlags {
  std::string_view names;
  Reader reader;
  bool has_value;
  std::string_view instead;
};

constexpr std::array known_flags{
    KnownFlags{" race msan asan trimpath a x buildvcs modcacherw linkshared work ", Reader::build, false},
    KnownFlags{" tags ldflags gcflags asmflags gccgoflags mod modfile overlay p pgo toolexec compiler buildmode "
               "installsuffix pkgdir ",
               Reader::build, true},
    KnownFlags{" vet ", Reader::vet, true},
    KnownFlags{" short fullpath ", Reader::program, false},
    KnownFlags{" parallel shuffle timeout ", Reader::program, true},
    KnownFlags{" v json ", Reader::nobody, false},
    KnownFlags{" run skip list ", Reader::refused, true, "select tests with --filter"},
    KnownFlags{" count cpu ", Reader::refused, true, "use --repeat, or set GOMAXPROCS in a [matrix]"},
    KnownFlags{" failfast ", Reader::refused, false, "use --fail-fast"},
    KnownFlags{" C c o exec n bench benchtime benchmem fuzz fuzztime cover covermode coverpkg coverprofile cpuprofile "
               "memprofile blockprofile mutexprofile trace outputdir artifacts ",
               Reader::refused, true, "leave it out, or run `go test` itself as a [[test]]"}};

}  // namespace

Flags sort_flags(const Strings& arguments) {
  Flags flags;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "-args" || *word == "--args") {
      flags.program.insert(flags.program.end(), word + 1, arguments.end());
      break;
    }
    if (!word->starts_with('-')) {
      throw InputError(fmt::format("\"{}\" is not a flag of `go test`", *word),
                       "name a package's folder before --, and write your own flags as -name=value");
    }
    std::string flag = word->substr(word->starts_with("--") ? 2 : 1);
    if (flag.starts_with("test.")) flag.erase(0, std::string_view("test.").size());
    const std::string name = flag.substr(0, flag.find('='));
    const auto* known = std::ranges::find_if(
        known_flags, [&](const KnownFlags& group) { return contains(group.names, fmt::format(" {} ", name)); });
    if (known == known_flags.end()) {
      flags.program.push_back(*word);
      continue;
    }
    if (known->has_value && flag == name && word + 1 != arguments.end()) flag += "=" + *++word;
    if (flag == "count=1") continue;  // It only turns off a cache that Muster does not use.
    if (known->reader == Reader::refused)
      throw InputError(fmt::format("Muster cannot honour `go test -{}`", name), std::string(known->instead));
    if (known->reader == Reader::build) flags.build.push_back("-" + flag);
    if (known->reader == Reader::vet) flags.vet.push_back("-" + flag);
    if (known->reader == Reader::program) flags.program.push_back("-test." + flag);
  }
  return flags;
}

}  // namespace muster::go
