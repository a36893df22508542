#include "runners/cargo/workspace.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <nlohmann/json.hpp>

#include "runners/cargo/arguments.h"
#include "runners/cargo/configuration.h"
#include "runners/cargo/libtest.h"
#include "runners/cargo/manifest.h"
#include "runners/cargo/standard_libraries.h"
#include "runners/toolchain/build_tool.h"

namespace muster::cargo {
namespace {

using nlohmann::json;

constexpr const char* how_to_get_rust = "install Rust";
constexpr double most_threads = 100'000;

std::string text_of(const json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

/// What Cargo tells a package's tests about it.
StringMap variables_of(const json& package) {
  const fs::path manifest = text_of(package, "manifest_path");
  const std::string version = text_of(package, "version");
  const std::string release = version.substr(0, version.find('+'));
  const std::size_t dash = release.find('-');
  Strings numbers = split(release.substr(0, dash), '.');
  numbers.resize(3);
  StringMap variables{{"CARGO_MANIFEST_DIR", manifest.parent_path().string()},
                      {"CARGO_MANIFEST_PATH", manifest.string()},
                      {"CARGO_PKG_AUTHORS", join(package.value("authors", Strings()), ":")},
                      {"CARGO_PKG_VERSION_MAJOR", numbers[0]},
                      {"CARGO_PKG_VERSION_MINOR", numbers[1]},
                      {"CARGO_PKG_VERSION_PATCH", numbers[2]},
                      {"CARGO_PKG_VERSION_PRE", dash == std::string::npos ? "" : release.substr(dash + 1)}};
  for (const char* key : {"name", "version", "description", "homepage", "repository", "license", "license_file",
                          "rust_version", "readme"})
    variables["CARGO_PKG_" + upper(key)] = text_of(package, key);
  return variables;
}

bool has_rust_in_comments(const fs::path& source) {
  bool is_in_block = false;
  for (const std::string& line : split(read_file(source), '\n')) {
    const std::string_view text = trim(line);
    if (!text.starts_with("///") && !text.starts_with("//!")) continue;
    const std::string_view comment = trim(text.substr(3));
    if (!is_in_block && (comment == "```" || comment == "```rust")) return true;
    if (comment.starts_with("```")) is_in_block = !is_in_block;
  }
  return false;
}

/// A library's top file, and those of the modules that it declares with no attribute, and so in every build.
std::vector<fs::path> certain_sources(const fs::path& top) {
  std::vector<fs::path> sources{top};
  bool has_attribute = false;
  for (const std::string& line : split(read_file(top), '\n')) {
    const std::string_view text = std::string_view(line).substr(line.starts_with("pub ") ? 4 : 0);
    const std::size_t end = text.find(';');
    if (!has_attribute && text.starts_with("mod ") && end != std::string_view::npos) {
      const fs::path source = top.parent_path() / fmt::format("{}.rs", text.substr(4, end - 4));
      if (std::error_code absent; fs::is_regular_file(source, absent)) sources.push_back(source);
    }
    const bool ends_item = end != std::string_view::npos && !line.starts_with("//");
    has_attribute = line.starts_with("#[") || (has_attribute && !ends_item);
  }
  return sources;
}

/// Whether a library plainly has doc tests. Otherwise only rustdoc can tell.
bool shows_doc_tests(const json& artifact) {
  const json& target = artifact.at("target");
  return target.value("doctest", false) &&
         std::ranges::any_of(certain_sources(text_of(target, "src_path")), has_rust_in_comments);
}

class Workspace {
 public:
  explicit Workspace(const Suite& asked)
      : asked_(asked), folder_(asked.target), arguments_(sort_arguments(asked.arguments)) {
    // Cargo would leave the members out if the top folder is a package too.
    if (!arguments_.names_packages && stands_for_all_members(folder_)) arguments_.build.emplace_back("--workspace");
  }

  std::vector<Suite> build(const TargetOptions& options) {
    // Only a build says where the programs are, and Cargo has no way to ask without one.
    if (!options.build) throw InputError("Cargo projects cannot be run with --no-build", "leave it out");
    if (options.tell) options.tell("building " + folder_.filename().string());
    // This takes as long as a build that has nothing to do.
    auto metadata = std::async(std::launch::async, [this] {
      return run({"cargo", "metadata", "--no-deps", "--format-version=1"}, "cannot be read");
    });
    std::string messages;
    if (!arguments_.only_docs) {
      const Strings command = concatenated(
          concatenated({"cargo", "test", "--no-run", "--message-format=json-render-diagnostics"}, arguments_.build),
          arguments_.targets);
      note_build(asked_, command_of(command), options);
      messages = run(command, "did not build");
    }
    metadata_ = json::parse(metadata.get());
    root_ = text_of(metadata_, "workspace_root");
    standard_libraries_ = find_standard_libraries();
    read_configuration();
    read_messages(messages);
    std::vector<Suite> suites;
    suites.reserve(test_programs_.size() + 1);
    for (const json& artifact : test_programs_) suites.push_back(suite_of(artifact));
    std::ranges::sort(suites, {}, &Suite::name);
    if (has_doc_tests()) suites.push_back(doc_suite());
    return suites;
  }

 private:
  platform::Command command_of(Strings words) const {
    return build_command(asked_, folder_, std::move(words), how_to_get_rust);
  }

  std::string run(Strings words, std::string_view failure) const {
    return output_of_build(command_of(std::move(words)), fmt::format("{} {}", folder_.filename().string(), failure));
  }

  fs::path find_standard_libraries() const {
    const fs::path builds = metadata_.value("build_directory", text_of(metadata_, "target_directory"));
    fs::path folder;
    if (!arguments_.only_docs) folder = remembered_standard_libraries(builds, command_of({"cargo"}).environment);
    if (folder.empty()) folder = split(run({"rustc", "--print=target-libdir"}, "has no working rustc"), '\n').front();
    return folder;
  }

  void read_messages(const std::string& output) {
    for (const std::string& line : split(output, '\n')) {
      // A procedural macro may print lines of its own.
      const json message = json::parse(line, nullptr, false);
      const std::string reason = message.is_object() ? text_of(message, "reason") : "";
      if (reason == "build-script-executed") {
        scripts_[text_of(message, "package_id")] = message;
        for (const std::string& path : message.value("linked_paths", Strings())) {
          const fs::path folder = path.substr(path.find('=') + 1);
          if (is_within(folder, text_of(metadata_, "target_directory"))) libraries_.push_back(folder.string());
        }
      } else if (reason == "compiler-artifact" && !text_of(message, "executable").empty()) {
        (message.at("profile").at("test") == true ? test_programs_ : other_programs_).push_back(message);
      }
    }
  }

  void read_configuration() {
    Strings triples{standard_libraries_.parent_path().filename().string()};
    for (const std::string& word : arguments_.build) triples.push_back(word.substr(word.find('=') + 1));
    const StringMap environment = command_of({"cargo"}).environment;
    variables_ = configured_variables(folder_, environment, triples);
    const StringMap& threads_from = variables_.contains("RUST_TEST_THREADS") ? variables_ : environment;
    const auto threads = threads_from.find("RUST_TEST_THREADS");
    if (arguments_.threads.empty() && threads != threads_from.end()) arguments_.threads = threads->second;
    const double count = parse_number(arguments_.threads).value_or(0);
    if (!arguments_.threads.empty() && (count < 1 || count > most_threads))
      throw InputError(fmt::format("\"{}\" is no number of test threads", arguments_.threads), "write one such as 4");
  }

  const json& package_of(const json& artifact) const {
    for (const json& package : metadata_.at("packages")) {
      if (package.at("id") == artifact.at("package_id")) return package;
    }
    throw InputError(text_of(artifact, "package_id") + " is not a member of the workspace", "run it in its own folder");
  }

  Suite named(const std::string& name) const {
    Suite suite = asked_;
    suite.name = asked_.name.empty() ? name : asked_.name + "/" + name;
    suite.options[root_option] = root_.string();
    suite.options[builds_option] = text_of(metadata_, "target_directory");
    if (!arguments_.threads.empty()) suite.options[threads_option] = arguments_.threads;
    return suite;
  }

  /// Adds what the package's build script and its other programs give to its tests, and returns their files.
  Strings add_outputs(const json& package, StringMap& variables) const {
    Strings outputs;
    if (const auto script = scripts_.find(text_of(package, "id")); script != scripts_.end()) {
      outputs.push_back(variables["OUT_DIR"] = text_of(script->second, "out_dir"));
      for (const json& pair : script->second.value("env", json::array()))
        variables[pair.at(0).get<std::string>()] = pair.at(1).get<std::string>();
    }
    for (const json& program : other_programs_) {
      if (program.at("package_id") != package.at("id")) continue;
      outputs.push_back(text_of(program, "executable"));
      if (program.at("target").at("kind").at(0) == "bin")
        variables["CARGO_BIN_EXE_" + text_of(program.at("target"), "name")] = outputs.back();
    }
    return outputs;
  }

  Suite suite_of(const json& artifact) const {
    const json& package = package_of(artifact);
    const fs::path folder = fs::path(text_of(package, "manifest_path")).parent_path();
    const fs::path source = text_of(artifact.at("target"), "src_path");
    Suite suite = named(text_of(package, "name") + "/" + source.lexically_relative(folder).generic_string());
    suite.target = text_of(artifact, "executable");
    suite.directory = folder.string();
    suite.arguments = arguments_.harness;
    for (const StringMap& variables : {variables_, variables_of(package)}) {
      for (const auto& [name, value] : variables) suite.environment[name] = value;
    }
    Strings outputs = concatenated(add_outputs(package, suite.environment), libraries_);
    const fs::path dependencies = fs::path(suite.target).parent_path();
    Strings libraries = concatenated(libraries_, {dependencies.string(), dependencies.parent_path().string()});
    libraries.push_back(standard_libraries_.string());
    const auto kind = artifact.at("target").at("kind").at(0).get<std::string>();
    // Such a program loads the standard library as a shared one.
    if (kind == "proc-macro" || kind == "dylib") {
      for (const fs::directory_entry& entry : fs::directory_iterator(standard_libraries_)) {
        const fs::path extension = entry.path().extension();
        if (extension == ".so" || extension == ".dll") outputs.push_back(entry.path().string());
      }
    }
    suite.options[outputs_option] = join(outputs, "\n");
    suite.options[libraries_option] = join(libraries, "\n");
    if (has_own_harness(text_of(package, "manifest_path"), kind, text_of(artifact.at("target"), "name")))
      suite.options[own_harness_option] = "true";
    if (!suite.order.empty()) suite.isolation = Isolation::test;
    return suite;
  }

  Strings doc_command() const {
    return concatenated(
        concatenated(concatenated({"cargo", "test", "--doc", "--no-fail-fast"}, arguments_.build), {"--"}),
        arguments_.harness);
  }

  bool has_doc_tests() const {
    const auto has_library = [](const json& package) {
      return std::ranges::any_of(package.at("targets"),
                                 [](const json& target) { return target.value("doctest", false); });
    };
    if (!arguments_.targets.empty() || std::ranges::none_of(metadata_.at("packages"), has_library)) return false;
    // A listing takes as long as checking the whole library does.
    if (arguments_.harness.empty() && std::ranges::any_of(test_programs_, shows_doc_tests)) return true;
    try {
      return !listed_names(run(concatenated(doc_command(), {"--list"}), "has doc tests that cannot be listed")).empty();
    } catch (const InputError& error) {
      if (contains(error.what(), "no library targets found")) return false;
      throw;
    }
  }

  Suite doc_suite() const {
    std::string owner = root_.filename().string();
    for (const json& package : metadata_.at("packages")) {
      if (fs::path(text_of(package, "manifest_path")).parent_path() == folder_) owner = text_of(package, "name");
    }
    Suite suite = named(owner + "/doc");
    suite.target = suite.directory = folder_.string();
    suite.arguments = doc_command();
    suite.options[doc_tests_option] = "true";
    return suite;
  }

  const Suite& asked_;
  fs::path folder_;
  Arguments arguments_;
  json metadata_;
  fs::path root_;
  std::vector<json> test_programs_;
  std::vector<json> other_programs_;
  std::map<std::string, json> scripts_;
  Strings libraries_;
  fs::path standard_libraries_;
  StringMap variables_;
};

}  // namespace

std::vector<Suite> build_workspace(const Suite& asked, const TargetOptions& options) {
  if (!fs::is_regular_file(fs::path(asked.target) / "Cargo.toml"))
    throw InputError(asked.target + " is not a folder with a Cargo.toml", "name the folder of a package or workspace");
  return Workspace(asked).build(options);
}

}  // namespace muster::cargo
