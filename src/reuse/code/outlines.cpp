#include "reuse/code/outlines.h"

#include <fmt/format.h>

#include "base/version.h"
#include "platform/files.h"
#include "reuse/code/assembly_outline.h"
#include "runners/pytest/channel.h"
#include "runners/pytest/shim.h"

namespace muster::reuse {

Outlines::Outlines(Launcher& launcher, std::optional<platform::Command> python, const fs::path& cache)
    : launcher_(launcher), python_(std::move(python)), cache_(cache) {
  std::string maker = fmt::format("{} {}", record_format, version());
  if (python_) {
    std::error_code missing;
    const fs::path program = fs::canonical(python_->arguments.front(), missing);
    maker += fmt::format(" {} {}", program.string(),
                         platform::stamp_of(program.string()).value_or(platform::FileStamp()).changed_ns);
  }
  folder_ = cache / ("outlines-" + sha256(maker).substr(0, 16));
}

void Outlines::prepare(InputKind kind, const StringMap& files, Job& job) {
  StringMap unknown;
  for (const auto& [hash, path] : files) {
    if (outlines_.contains(hash)) continue;
    std::optional<Outline> kept = unpack<Outline>(read_if_there(folder_ / hash));
    if (!kept) unknown.emplace(hash, path);
    outlines_[hash] = std::move(kept).value_or(Outline());
  }
  if (unknown.empty()) return;
  if (kind == InputKind::python) return outline_python(unknown, job);
  for (const auto& [hash, path] : unknown) {
    const std::string bytes = read_if_there(path);
    keep(sha256(bytes), outline_assembly(bytes));
  }
}

void Outlines::outline_python(const StringMap& files, Job& job) {
  if (!python_) return;
  const platform::TemporaryFolder scratch;
  platform::Command command = *python_;
  command.input = scratch.path() / "paths";
  command.output = scratch.path() / "outlines";
  command.errors = scratch.path() / "errors";
  std::string paths;
  for (const auto& [hash, path] : files) paths.append(path).push_back('\0');
  write_file(command.input, paths);
  const fs::path script = pytest::install_shim(cache_) / "muster_pytest" / "reuse" / "outline.py";
  command.arguments.insert(command.arguments.end(), {"-I", "-S", script.string()});
  if (!run_in_job(launcher_, command, job).status.succeeded()) return;

  Outline outline;
  for (const std::string& line : split(read_file(command.output), '\n')) {
    const pytest::Message message(line);
    if (message.is("part")) outline.parts[message.text(0)] = message.text(1);
    if (message.is("span")) {
      outline.spans.push_back({message.text(0), static_cast<std::uint32_t>(message.number(1)),
                               static_cast<std::uint32_t>(message.number(2))});
    }
    if (message.is("end") && is_sha256(message.text(0))) keep(message.text(0), std::exchange(outline, {}));
  }
}

void Outlines::keep(const std::string& hash, Outline outline) {
  platform::create_private_folder(folder_);
  replace_file(folder_ / hash, pack(outline));
  outlines_[hash] = std::move(outline);
}

const Outline* Outlines::find(const std::string& hash) const {
  const auto found = outlines_.find(hash);
  return found == outlines_.end() || found->second.parts.empty() ? nullptr : &found->second;
}

}  // namespace muster::reuse
