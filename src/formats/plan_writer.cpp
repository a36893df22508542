#include "formats/plan_writer.h"

#include <fmt/core.h>

#include <cmath>

#include "model/collector_settings.h"

namespace muster {
namespace {

std::string as_toml(const std::string& text) {
  std::string written = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') written += '\\';
    written += (c >= 0 && c < ' ') || c == '\x7f' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return written + '"';
}

/// Long lists get a line for each item.
std::string list_of(const Strings& items) {
  constexpr std::size_t widest_line = 80;
  const std::string line = join(items, ", ");
  return line.size() <= widest_line ? "[" + line + "]" : "[\n  " + join(items, ",\n  ") + ",\n]";
}

std::string as_toml(Strings texts) {
  for (std::string& text : texts) text = as_toml(text);
  return list_of(texts);
}

std::string as_toml(const CollectorSettings& collector) {
  if (collector.options.empty()) return as_toml(collector.kind);
  std::string written = "{ kind = " + as_toml(collector.kind);
  for (const auto& [name, value] : collector.options) {
    const Strings items = split(value, option_separator);
    written += fmt::format(", {} = {}", name, items.size() > 1 ? as_toml(items) : as_toml(value));
  }
  return written + " }";
}

std::string as_toml(const std::vector<CollectorSettings>& collectors) {
  Strings items;
  for (const CollectorSettings& collector : collectors) items.push_back(as_toml(collector));
  return list_of(items);
}

std::string as_toml(const StringMap& values) {
  Strings pairs;
  for (const auto& [name, value] : values) pairs.push_back(as_toml(name) + " = " + as_toml(value));
  return "{ " + join(pairs, ", ") + " }";
}

std::string exact_duration(Seconds duration) {
  const long long milliseconds = std::llround(duration * 1000);
  if (milliseconds % 60'000 == 0) return fmt::format("{}m", milliseconds / 60'000);
  return milliseconds % 1000 == 0 ? fmt::format("{}s", milliseconds / 1000) : fmt::format("{}ms", milliseconds);
}

/// Leaves out whatever has its default value.
class Writer {
 public:
  explicit Writer(fs::path folder) : folder_(std::move(folder)) {}

  void heading(std::string_view name) { text += fmt::format("{}{}\n", text.empty() ? "" : "\n", name); }

  template <class Value>
  void put(std::string_view key, const Value& value) {
    if (!value.empty()) line(key, as_toml(value));
  }
  void put_flag(std::string_view key, bool value) {
    if (value) line(key, "true");
  }
  void put_count(std::string_view key, std::uint32_t value) {
    if (value > 0) line(key, std::to_string(value));
  }
  void put_duration(std::string_view key, Seconds value, Seconds usual) {
    if (value != usual) put(key, exact_duration(value));
  }
  void put_path(std::string_view key, const fs::path& path) {
    if (!path.empty()) put(key, path.lexically_proximate(folder_).generic_string());
  }
  void put_script(std::string_view key, const Strings& words) {
    // A list, since text that names no file would be taken for a line of shell.
    if (!words.empty()) put(key, Strings{"./" + fs::path(words.front()).lexically_proximate(folder_).generic_string()});
  }

  std::string text;

 private:
  void line(std::string_view key, const std::string& value) { text += fmt::format("{} = {}\n", key, value); }

  fs::path folder_;
};

void write_run(Writer& out, const PlanFile& asked) {
  const Plan& plan = asked.plan;
  out.heading("[run]");
  out.put("title", plan.title);
  out.put_flag("remote", asked.remote);
  out.put("controller", asked.controller);
  out.put_path("settings", asked.run_settings);
  out.put("filter", asked.filter_with(plan.filter));
  out.put("require", asked.defaults.suite.require);
  out.put("parameters", asked.defaults.suite.parameters);
  out.put_duration("timeout", asked.defaults.suite.timeout_s, default_timeout_s);
  out.put_duration("run_timeout", plan.timeout_s, 0);
  out.put_flag("fail_fast", plan.fail_fast);
  out.put_count("parallel", asked.parallel);
  if (plan.slicing.mode == Slicing::bucket) out.put("slice", std::string("bucket"));
  out.put_count("slice_size", plan.slicing.size);
  out.put_script("setup", plan.agent_scripts.setup);
  out.put_script("cleanup", plan.agent_scripts.cleanup);
  out.put_duration("script_timeout", plan.agent_scripts.timeout_s, default_timeout_s);
  out.put("collect", plan.collectors);
}

}  // namespace

std::string toml_text(const std::string& text) { return as_toml(text); }

std::string plan_file_text(const PlanFile& asked, const fs::path& folder) {
  Writer out(folder);
  for (const std::string& note : asked.notes) out.text += "# " + printable_line(note) + "\n";
  write_run(out, asked);
  for (const SuiteRequest& request : asked.suites) {
    out.heading("[[suite]]");
    out.put("name", request.suite.name);
    out.put_path("target", request.suite.target);
    out.put("order", request.suite.order);
    out.put_flag("continue_after_failure", request.suite.continue_after_failure);
  }
  for (const DeploymentItem& item : asked.plan.deployment) {
    out.heading("[[deploy]]");
    out.put_path("from", item.source);
    out.put("to", item.folder);
  }
  for (const CollectingRole& role : asked.plan.roles) {
    out.heading("[[role]]");
    out.put("name", role.name);
    out.put("require", role.require);
    out.put("collect", role.collectors);
  }
  return out.text;
}

}  // namespace muster
