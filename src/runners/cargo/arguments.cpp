#include "runners/cargo/arguments.h"

#include <fmt/core.h>

#include "base/error.h"

namespace muster::cargo {
namespace {

constexpr std::string_view options_with_values =
    " -p --package --exclude -F --features --target --target-dir --profile -j --jobs --color -Z --bin --test "
    "--example --bench --skip --test-threads ";
constexpr std::string_view target_options =
    " --lib --bin --bins --test --tests --example --examples --bench --benches --all-targets ";
constexpr std::string_view harness_options = " --skip --exact --ignored --include-ignored ";
constexpr std::string_view options_for_display =
    " --no-fail-fast --nocapture --no-capture --show-output -q --quiet --color ";
constexpr std::string_view refused_options = " --no-run --message-format --manifest-path -C --config ";

bool is_among(std::string_view names, const std::string& name) { return contains(names, " " + name + " "); }

}  // namespace

Arguments sort_arguments(const Strings& words) {
  Arguments sorted;
  bool is_for_harness = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    Strings option{*word};
    if (is_among(options_with_values, *word) && word + 1 != words.end()) option.push_back(*++word);
    const auto add_to = [&](Strings& list) { list.insert(list.end(), option.begin(), option.end()); };
    if (name == "--") {
      is_for_harness = true;
    } else if (!name.starts_with('-') || is_among(harness_options, name)) {
      add_to(sorted.harness);
    } else if (name == "--test-threads") {
      sorted.threads = option.back().substr(option.back().find('=') + 1);
    } else if (is_among(options_for_display, name)) {
      continue;
    } else if (is_for_harness || is_among(refused_options, name)) {
      throw InputError(fmt::format("Muster cannot honour {} of `cargo test`", name),
                       "leave it out, or run `cargo test` itself as a [[test]]");
    } else if (name == "--doc") {
      sorted.only_docs = true;
    } else {
      sorted.names_packages |= name.starts_with("-p") || is_among(" --package --workspace --all ", name);
      add_to(is_among(target_options, name) ? sorted.targets : sorted.build);
    }
  }
  return sorted;
}

}  // namespace muster::cargo
