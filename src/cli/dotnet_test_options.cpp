#include "cli/dotnet_test_options.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/time.h"
#include "formats/visual_studio/data_collectors.h"

namespace muster::cli {
namespace {

/// Takes "trx" or "trx;LogFileName=run.trx".
void add_logger(const std::string& logger, const fs::path& folder, client::RunOptions& options) {
  const Strings parts = split(logger + ";", ';');
  const std::string name = lower(trim(parts.front()));
  const StringMap extensions{{"trx", ".trx"}, {"html", ".html"}, {"junit", ".xml"}, {"console", ""}};
  if (!extensions.contains(name)) {
    throw InputError(fmt::format("there is no logger \"{}\"", parts.front()),
                     "write trx, html, junit or console; the annotations of a CI service need no logger");
  }
  const std::string moment = replace_all(format_timestamp(unix_now()), ":", "_") + extensions.at(name);
  fs::path file = folder / moment;
  for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
    const std::string key = lower(trim(part->substr(0, part->find('='))));
    const std::string value = part->substr(part->find('=') + 1);
    if (key == "logfilename") {
      file = folder / value;
    } else if (key == "logfilepath") {
      file = value;
    } else if (key == "logfileprefix") {
      file = folder / fmt::format("{}_{}", value, moment);
    } else if (key == "verbosity") {
      options.verbose |= name == "console" && lower(value).starts_with('d');
      options.quiet |= name == "console" && (lower(value).starts_with('q') || lower(value).starts_with('m'));
    } else if (!key.empty()) {
      throw InputError(fmt::format("the logger {} has no setting {}", name, key),
                       "it takes LogFileName, LogFilePrefix and verbosity");
    }
  }
  if (name != "console") options.reports.push_back(file.string());
}

}  // namespace

void add_dotnet_build_options(Command& command, client::PlanOptions& plan) {
  command.start_group("As for dotnet test");
  command.option("-c", &plan.build_configuration, "NAME", "The build configuration, such as Release");
  command.option("-f,--framework", &plan.target_framework, "TFM", "Only this target framework, such as net8.0");
  command.option("-p,--property", &plan.build_properties, "K=V", "An MSBuild property");
  command.flag("--no-restore", plan.no_restore, "Do not restore packages before the build");
}

void add_dotnet_run_options(Command& command, DotnetTestOptions& dotnet) {
  command.start_group("As for dotnet test");
  command.option("-l,--logger", &dotnet.loggers, "LOGGER",
                 "trx, html, junit or console, as in \"trx;LogFileName=a.trx\"");
  command.option("--results-directory", &dotnet.results_directory, "DIR", "Where loggers and artifacts go");
  command.option("--blame-hang-timeout", &dotnet.hang_timeout, "TIME", "The same as --timeout");
  const auto name_equivalent = [&](std::initializer_list<const char*> names, const char* equivalent) {
    for (const char* name : names) command.removed_options[name] = equivalent;
  };
  name_equivalent({"-t", "--list-tests"}, "use `muster list`");
  name_equivalent({"--blame", "--blame-crash"}, "leave it out: a crash is always blamed on its test");
  name_equivalent({"--blame-hang"}, "leave it out: each test has a time limit, which --timeout sets");
  name_equivalent({"--blame-crash-dump-type", "--blame-crash-collect-always", "--blame-hang-dump-type"},
                  "use --collect stacks");
  name_equivalent({"--verbosity"}, "use -v for every test's output, or -q for less");
  name_equivalent({"-d", "--diag"}, "use -v, or --collect for diagnostics");
  name_equivalent(
      {"--nologo", "--no-logo", "--interactive", "--disable-build-servers", "--tl", "--no-progress", "--no-ansi"},
      "leave it out: it has nothing to change here");
  name_equivalent({"-r", "--runtime", "-a", "--arch", "--os"}, "use -p:RuntimeIdentifier=RID");
  name_equivalent({"-o", "--output"}, "use -p:OutputPath=DIR, or name the built assembly");
  name_equivalent({"--artifacts-path"}, "use -p:ArtifactsPath=DIR");
  name_equivalent({"--test-adapter-path"}, "add the adapter's package to the project");
  name_equivalent({"--solution", "--test-modules"}, "name it as a target, with no option before it");
  name_equivalent({"-m", "--maxcpucount", "--max-parallel-test-modules"}, "use -j N");
  name_equivalent({"--minimum-expected-tests"}, "use --min-tests N");
  name_equivalent({"--report-trx"}, "use --logger trx");
  name_equivalent({"--coverage", "--coverlet"}, "write it after --, where arguments go to the test program");
}

void translate(const DotnetTestOptions& dotnet, client::PlanOptions& plan, client::RunOptions& options) {
  const std::string& folder = dotnet.results_directory;
  for (const std::string& logger : dotnet.loggers) add_logger(logger, folder.empty() ? "TestResults" : folder, options);
  if (options.artifacts.empty()) options.artifacts = folder;
  if (!dotnet.hang_timeout) return;
  if (plan.timeout) throw InputError("--blame-hang-timeout and --timeout set the same limit", "leave one out");
  plan.timeout = fmt::format("{:.3f}s", visual_studio::parse_hang_limit(*dotnet.hang_timeout));
}

std::string without_colon(const std::string& word) {
  if (word.starts_with("/p:")) return "-p" + word.substr(3);
  const std::size_t end = word.find_first_not_of("-abcdefghijklmnopqrstuvwxyz");
  if (!word.starts_with('-') || end == std::string::npos || word[end] != ':') return word;
  if (end == 2) return word.substr(0, end) + word.substr(end + 1);
  return word.starts_with("--") ? word.substr(0, end) + "=" + word.substr(end + 1) : word;
}

}  // namespace muster::cli
