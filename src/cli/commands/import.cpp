#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "cli/commands/commands.h"
#include "formats/plan_writer.h"
#include "formats/visual_studio/files.h"
#include "load/formats/load_file.h"
#include "load/formats/recordings.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

struct ImportOptions {
  Strings files;
  std::string output;  ///< "-" for standard output.
  bool force = false;
  bool skip_custom = false;
};

struct Imported {
  std::string text;
  Strings notes;
  bool lacks_settings = false;  ///< It leaves out some that can change a result.
};

/// One kind of file that Muster can write, and the kinds that it is made from.
struct Importer {
  Strings extensions;
  fs::path (*default_output)(const fs::path& first_file);
  Imported (*convert)(const Strings& files, const fs::path& output_folder, bool skip_custom);
};

Imported import_plan(const Strings& files, const fs::path& output_folder, bool /*skip_custom*/) {
  PlanFile plan;
  for (const std::string& file : files) visual_studio::apply_file(file, plan);
  // Importing runs nothing, and is the way to take over such a file without those settings.
  for (const std::string& refusal : plan.refusals) plan.notes.push_back(refusal + "; without it, results may differ");
  if (!plan.controller.empty())
    plan.notes.emplace_back("RemoteController is left out, as the run goes to your token's");
  return {plan_file_text(plan, output_folder), plan.notes, !plan.refusals.empty()};
}

Imported import_load(const Strings& files, const fs::path& output_folder, bool skip_custom) {
  if (files.size() > 1) throw InputError("each .webtest or .loadtest makes a file of its own", "import them apart");
  load::LoadPlan plan = load::read_load_file(files.front(), {.skip_custom = skip_custom}).plan;
  const Strings notes = load::take_secrets_out(plan).notes;
  plan.notes.insert(plan.notes.end(), notes.begin(), notes.end());
  return {load_file_text(plan, output_folder), plan.notes};
}

Imported import_har(const Strings& files, const fs::path& output_folder, bool /*skip_custom*/) {
  if (files.size() > 1) throw InputError("each .har makes a file of its own", "import them apart");
  const load::LoadPlan plan = load::read_har(files.front());
  return {load_file_text(plan, output_folder), plan.notes};
}

bool is_curl_command(const std::string& word) { return word.starts_with("curl "); }

/// The command is one argument, or the text of a file.
Imported import_curl(const Strings& words, const fs::path& output_folder, bool /*skip_custom*/) {
  constexpr std::uintmax_t most_bytes = std::uintmax_t{16} << 20U;
  const std::string& first = words.front();
  if (words.size() > 1) throw InputError("each curl command makes a file of its own", "import them apart");
  const load::LoadPlan plan =
      load::read_curl(load::shell_words(is_curl_command(first) ? first : read_text_file(first, most_bytes)));
  return {load_file_text(plan, output_folder), plan.notes};
}

fs::path load_file_beside(const fs::path& file) {
  return is_curl_command(file.string()) ? "curl.load.toml" : file.stem().concat(".load.toml");
}

const Importer& importer_for(const fs::path& file) {
  static const std::vector<Importer> importers{
      {visual_studio::file_extensions(), [](const fs::path&) { return fs::path("muster.toml"); }, import_plan},
      {{".webtest", ".loadtest"}, load_file_beside, import_load},
      {{".har"}, load_file_beside, import_har},
      {{".curl", ".sh", ".txt"}, load_file_beside, import_curl},
  };
  if (is_curl_command(file.string())) return importers.back();
  Strings known;
  for (const Importer& importer : importers) {
    if (std::ranges::count(importer.extensions, lower(file.extension().string())) > 0) return importer;
    known.insert(known.end(), importer.extensions.begin(), importer.extensions.end());
  }
  throw InputError(fmt::format("cannot import {}", file.string()), "Muster imports " + join(known, ", "));
}

ExitCode import_files(const ImportOptions& options) {
  const Importer& importer = importer_for(options.files.front());
  for (const std::string& file : options.files) {
    if (&importer_for(file) == &importer) continue;
    throw InputError(fmt::format("{} and {} do not make one file", options.files.front(), file), "import them apart");
  }
  const fs::path output =
      options.output.empty() ? importer.default_output(options.files.front()) : fs::path(options.output);
  if (output != "-" && !options.force && fs::exists(output)) {
    throw InputError(output.string() + " already exists", "add --force to replace it, or choose another --output");
  }
  for (const std::string& file : options.files) {
    std::error_code missing;
    if (fs::equivalent(file, output, missing))
      throw InputError(file + " would replace itself", "choose another --output");
  }
  const Imported imported = importer.convert(options.files, folder_of(output), options.skip_custom);
  for (const std::string& note : imported.notes) print_error_text("note: " + note);
  if (output == "-") {
    print_line(trim(imported.text));
  } else {
    write_file(output, imported.text);
    print_line("Wrote " + output.string());
  }
  if (imported.lacks_settings) {
    throw Error("the plan lacks settings that can change a result",
                "check that the tests do not need them before you use it");
  }
  return ExitCode::passed;
}

}  // namespace

void add_import_command(Command& muster) {
  Command& command =
      muster.add_command("import", "Write Visual Studio's files, a HAR file or a curl command as Muster's");
  auto& options = command.own<ImportOptions>();
  command.action = [&] { return import_files(options); };
  command
      .option("files", &options.files, "FILE...",
              ".testsettings, .runsettings, .playlist, .orderedtest, .webtest, .loadtest, .har, or a curl command in "
              "quotes")
      .required();
  command.option("-o,--output", &options.output, "FILE", "Where to write (muster.toml); - prints it");
  command.flag("--force", options.force, "Replace the file if it exists");
  command.flag("--skip-custom", options.skip_custom, "Leave out a web test's custom .NET rules and plug-ins");
}

}  // namespace muster::cli
