#include "runners/report_files/node_guard.h"

#include <algorithm>

namespace muster::report_files {
namespace {

constexpr std::string_view node_reporter = R"js(import { resolve } from "node:path";
import { inspect } from "node:util";

const escape = (text) =>
  String(text).replace(/[\0-\x08\x0b-\x1f]/g, " ").replace(/[&<>"]/g, (c) => `&#${c.charCodeAt(0)};`);
const failure = ({ name, file }, text) =>
  `<testsuite name="${escape(name)}" file="${escape(file ?? "")}"><failure>${escape(text)}</failure></testsuite>`;

export default async function* (events) {
  const unfinished = new Map();
  let lastNesting = 0;
  yield "<testsuites>";
  for await (const { type, data } of events) {
    if (!["test:enqueue", "test:pass", "test:fail"].includes(type)) continue;
    const isFile = data.nesting === 0 && (!data.file || resolve(data.name) === data.file);
    const key = `${data.nesting} ${data.name}`;
    if (type === "test:enqueue") {
      if (!isFile) unfinished.set(key, [...(unfinished.get(key) ?? []), data]);
      continue;
    }
    unfinished.get(key)?.shift();
    // A test is reported straight after its subtests.
    const hasSubtests = lastNesting > data.nesting;
    lastNesting = data.nesting;
    if (type === "test:pass" || (data.todo ?? false) !== false) continue;
    const { error } = data.details;
    if (isFile ? error.failureType === "hookFailed" : hasSubtests && error.failureType !== "subtestsFailed")
      yield failure(data, inspect(error.cause ?? error));
  }
  const lost = [...unfinished.values()].flat();
  if (lost.length > 0)
    yield failure(lost[0], `the process ended before these had a result: ${lost.map((test) => test.name).join(", ")}`);
  yield "</testsuites>";
}
)js";

/// Node would take a Windows drive for a URL's scheme.
std::string module_url(const fs::path& file) {
  std::string path = replace_all(file.generic_string(), "%", "%25");
  path = replace_all(replace_all(std::move(path), "#", "%23"), "?", "%3F");
  return (path.starts_with('/') ? "file://" : "file:///") + path;
}

}  // namespace

void guard_node(platform::Command& command, const fs::path& supplement) {
  Strings& words = command.arguments;
  if (!contains(join(words, " "), "--test-reporter-destination")) return;
  const fs::path file = supplement.parent_path() / "muster_guard.mjs";
  write_file(file, node_reporter);
  // Node pairs reporters with destinations by their order, so both of these go first.
  const Strings options{"--test-reporter=" + module_url(file), "--test-reporter-destination=" + supplement.string()};
  constexpr std::string_view option = "--test-reporter";
  const auto first = std::ranges::find_if(words, [&](const std::string& word) { return contains(word, option); });
  if (first->starts_with(option)) {
    words.insert(first, options.begin(), options.end());
  } else if (const std::size_t at = first->find(" " + std::string(option)); at != std::string::npos) {
    first->insert(at, " " + shell_quote(options[0]) + " " + shell_quote(options[1]));
  }
}

}  // namespace muster::report_files
