#include "reuse/records/recorder.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::reuse {
namespace {

using platform::FileKind;

bool is_regular(const Sighting& sighting) { return sighting.stamp && sighting.stamp->kind == FileKind::file; }

bool is_python_code(const Sighting& sighting) {
  return is_regular(sighting) && !sighting.is_read && (sighting.is_loaded || !sighting.called_lines.empty());
}

/// Whether it was there before the processes came, and they could tell.
bool is_an_input(const Sighting& sighting) {
  if (sighting.is_made && !sighting.stamp) return sighting.was_missed;
  return sighting.is_examined || sighting.is_read || sighting.is_loaded || !sighting.called_lines.empty();
}

/// To show one traceback, Python looks whether every module's file is there. Whoever loaded those answers for them.
bool is_a_look_at_shared_code(const std::string& path, const Sighting& sighting, const Evidence& evidence) {
  const auto has_loaded_it = [&](const Findings* shared) {
    const auto found = shared->paths.find(path);
    return found != shared->paths.end() && is_python_code(found->second) && found->second.stamp == sighting.stamp;
  };
  // Another program, such as `find`, may be after the size.
  return evidence.own->programs == 0 && !sighting.is_read && !is_python_code(sighting) &&
         std::ranges::any_of(evidence.shared, has_loaded_it);
}

std::string obstacle_in(const Findings& findings) {
  if (!findings.obstacle.empty() || findings.strangers.empty()) return findings.obstacle;
  return fmt::format("connects to {}, which it did not start", *findings.strangers.begin());
}

}  // namespace

Recorder::Recorder(Present present, Language language, const Conditions& suite_conditions, std::int64_t run)
    : present_(std::move(present)),
      places_(present_.places()),
      language_(language),
      run_(run),
      suite_conditions_(keep(pack(suite_conditions))) {}

std::string Recorder::keep(std::string bytes) {
  std::string hash = sha256(bytes);
  if (kept_.insert(hash).second) stored_.push_back({hash, hash, std::move(bytes)});
  return hash;
}

void Recorder::prepare(const std::vector<const Findings*>& all, Job& job) {
  std::set<std::string> paths;
  for (const Findings* findings : all) {
    for (const auto& [path, sighting] : findings->paths) {
      if (is_python_code(sighting)) paths.insert(path);
    }
  }
  present_.prepare_outlines(InputKind::python, {paths.begin(), paths.end()}, job);
}

bool Recorder::is_assembly(const std::string& path) const {
  return language_ == Language::dotnet && path.ends_with(".dll") && places_.is_in_project(path);
}

bool Recorder::matters_only_by_kind(const std::string& path, const Sighting& sighting, bool is_shared) {
  if (sighting.is_made && !sighting.stamp) return true;
  // Symbols hold only line numbers and the commit.
  if (path.ends_with(".pdb") && is_assembly(path.substr(0, path.size() - 3) + "dll")) return true;
  if (sighting.is_read || is_python_code(sighting)) return false;
  // As it starts, pytest looks whether each file that it was given is there.
  const bool is_test_file =
      path.ends_with("_test.py") || (last_name(path).starts_with("test_") && path.ends_with(".py"));
  return sighting.is_made || sighting.is_appended || (language_ == Language::python && is_shared && is_test_file);
}

bool Recorder::has_changed(const std::string& path, const Sighting& sighting) {
  const std::optional<platform::FileStamp>& now = present_.stamp_of(path);
  if (!now || !sighting.stamp) return now.has_value() != sighting.stamp.has_value();
  return now->kind == FileKind::folder ? sighting.stamp->kind != FileKind::folder : now != sighting.stamp;
}

std::optional<Input> Recorder::code_input(const std::string& path, const Sighting& sighting, Detail detail,
                                          const Evidence* owner, Job& job) {
  const bool is_python = detail.by_function && is_python_code(sighting);
  if (!is_python && !(is_regular(sighting) && is_assembly(path))) return std::nullopt;
  Input input{is_python ? InputKind::python : InputKind::assembly, {}, present_.digest_of(path)};
  const Outline* outline = present_.outline_of(input.kind, path, job);
  if (outline == nullptr) return std::nullopt;

  std::optional<std::set<std::string>> parts;
  if (is_python) {
    parts = outline->parts_at(sighting.called_lines);
    if (detail.with_docstrings) parts->emplace(docstrings_part);
  } else if (detail.by_function && owner != nullptr && owner->methods != nullptr && !sighting.is_locked) {
    // .NET locks each file that a program opens, but not those that the runtime loads.
    parts = owner->methods->parts_of(*outline);
  }
  if (parts) parts->emplace(frame_part);
  for (const std::string& part : parts.value_or(std::set{std::string(whole_part)}))
    input.parts[part] = present_.digest_of_part(path, *outline, part);
  return input;
}

/// Nothing if the path has changed since the processes came to it.
std::optional<Input> Recorder::input_for(const std::string& path, const Sighting& sighting, Detail detail,
                                         const Evidence* owner, Job& job) {
  if (matters_only_by_kind(path, sighting, owner == nullptr))
    return Input{InputKind::kind_of_path, {}, Present::digest_of_kind(sighting.stamp)};
  if (has_changed(path, sighting)) return std::nullopt;
  if (std::optional<Input> code = code_input(path, sighting, detail, owner, job)) return code;
  return Input{InputKind::path, {}, present_.digest_of(path)};
}

void Recorder::add_under_each_name(Input input, const std::string& path, std::vector<Input>& inputs) {
  const bool is_absent = input.kind != InputKind::names && input.digest.empty();
  if (const std::string name(last_name(path));
      is_absent && places_.is_above_project(parent_of(path)) && present_.is_absent_above(name)) {
    inputs.push_back({InputKind::absent_above, name});
    return;
  }
  input.name = places_.name_from_project(path);
  if (!input.name.empty()) inputs.push_back(input);
  input.name = places_.name_of(path);
  inputs.push_back(std::move(input));
}

Recorder::Described Recorder::describe(const Findings& findings, Detail detail, const Evidence* owner, Job& job) {
  if (std::string obstacle = obstacle_in(findings); !obstacle.empty()) return {.obstacle = std::move(obstacle)};
  Inputs of_project;
  Inputs others;  // These seldom change, so many records can share them.
  for (const auto& entry : findings.paths) {
    const std::string& path = entry.first;
    const Sighting& sighting = entry.second;
    const auto has_made_it = [&](const Findings* other) { return other->has_made(path); };
    if (!is_an_input(sighting) && sighting.patterns.empty()) continue;
    if (owner != nullptr && std::ranges::any_of(owner->shared, has_made_it)) continue;
    if (owner != nullptr && is_a_look_at_shared_code(path, sighting, *owner)) continue;
    std::vector<Input>& inputs = (places_.is_in_project(path) ? of_project : others).inputs;
    if (!sighting.patterns.empty()) {
      Input names{InputKind::names};
      for (const std::string& pattern :
           sighting.patterns.contains("*") ? std::set<std::string>{"*"} : sighting.patterns)
        names.parts[pattern];
      names.digest = present_.digest_of_names(sighting.names, names.parts);
      add_under_each_name(std::move(names), path, inputs);
    }
    if (!is_an_input(sighting) || places_.is_on_the_way(path)) continue;
    std::optional<Input> input = input_for(path, sighting, detail, owner, job);
    if (!input)
      return {.obstacle = fmt::format("reads {}, which changed during the run", shown(places_.name_of(path)))};
    add_under_each_name(std::move(*input), path, inputs);
  }
  Described described;
  for (Inputs* set : {&of_project, &others}) {
    std::ranges::sort(set->inputs, [](const Input& one, const Input& other) {
      return std::tie(one.name, one.kind) < std::tie(other.name, other.kind);
    });
    if (!set->inputs.empty()) described.hashes.push_back(keep(pack(*set)));
  }
  return described;
}

std::string Recorder::add(const Subject& subject, const Evidence& evidence, const Product& product, Job& job) {
  Detail detail{evidence.has_all_calls && !evidence.own->reads_bytecode, evidence.own->reads_docstrings};
  for (const Findings* shared : evidence.shared) {
    detail.by_function &= !shared->reads_bytecode && !shared->serves_units;
    detail.with_docstrings |= shared->reads_docstrings;
  }
  Record record{.run = run_, .suite_conditions = suite_conditions_, .own_conditions = subject.conditions};
  std::vector<Described> all;
  for (const Findings* shared : evidence.shared) {
    if (!shared_.contains({shared, detail})) shared_[{shared, detail}] = describe(*shared, detail, nullptr, job);
    all.push_back(shared_[{shared, detail}]);
  }
  all.push_back(describe(*evidence.own, detail, &evidence, job));
  for (const Described& described : all) {
    if (!described.obstacle.empty()) {
      add_obstacle(subject, described.obstacle);
      return {};
    }
    record.inputs.insert(record.inputs.end(), described.hashes.begin(), described.hashes.end());
  }
  std::string id = sha256(record.suite_conditions + pack(record.own_conditions) + join(record.inputs, ""));
  record.product = keep(pack(product));
  stored_.push_back({subject.key, id, pack(record)});
  return id;
}

void Recorder::add_obstacle(const Subject& subject, const std::string& obstacle, const std::string& record_id) {
  stored_.push_back({subject.key, record_id.empty() ? sha256("") : record_id, pack(Record{run_, obstacle})});
}

}  // namespace muster::reuse
