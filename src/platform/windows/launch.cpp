#include "platform/windows/launch.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "platform/files.h"
#include "platform/windows/native.h"

namespace muster::platform {
namespace {

// A line given to cmd.exe has no escape for "%". But a variable's value is not expanded again.
constexpr const char* percent_variable = "MUSTER_PERCENT";
constexpr std::size_t longest_line = 32'766;

std::string quoted_word(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"*?") == std::string::npos) return word;
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    // Backslashes are escapes only just before a quotation mark.
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + '"';
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) {
    return static_cast<unsigned char>(c) >= 0x80 || std::isalnum(c) != 0 || contains(punctuation, {&c, 1});
  });
}

/// Names are compared without case. The agent's own are in upper case, and sort first, so a user's spelling wins.
StringMap with_folded_names(const StringMap& environment) {
  StringMap folded;
  for (const auto& [name, value] : environment) folded[upper(name)] = value;
  return folded;
}

std::wstring environment_block(const StringMap& environment) {
  std::wstring block;
  for (const auto& [name, value] : environment) {
    const std::string assignment = fmt::format("{}={}", name, value);
    if (contains(assignment, {"\0", 1})) throw Error("a command or variable holds a NUL character");
    block.append(wide(assignment)).push_back(L'\0');
  }
  return block + L'\0';
}

class Launcher {
 public:
  explicit Launcher(const Command& command)
      : directory_(command.directory.empty() ? fs::current_path() : fs::absolute(command.directory)),
        environment_(with_folded_names(command.environment)) {}

  Launch launch(Strings words) {
    if (words.size() == 3 && words[0] == "sh" && words[1] == "-c") words = without_shell_if_plain(words);
    if (words.at(0) == "sh") words[0] = interpreter({"sh"}, "a line of shell").string();
    const std::optional<fs::path> file = find(words[0]);
    if (!file) {
      throw Error(fmt::format("cannot start {}: no such {}", words[0],
                              fs::path(words[0]).has_parent_path() ? "file" : "program in PATH"));
    }
    words[0] = file->string();
    const std::string extension = lower(file->extension().string());
    if (extension == ".cmd" || extension == ".bat") return batch_file(words);
    if (extension == ".ps1") {
      words.insert(words.begin(), {interpreter({"pwsh", "powershell"}, words[0]).string(), "-NoProfile",
                                   "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"});
    } else if (extension != ".exe") {
      const std::string start = read_file_part(*file, 0, 4);
      if (start == "\177ELF") throw Error(file->filename().string() + " is a Linux program", "require os=linux");
      if (extension == ".sh") words.insert(words.begin(), interpreter({"sh"}, words[0]).string());
    }
    const bool is_cmd_line =
        words.size() == 3 && lower(file->filename().string()) == "cmd.exe" && lower(words[1]) == "/c";
    return is_cmd_line ? through_cmd("", words[2]) : finish(words[0], quoted_line(words));
  }

 private:
  std::optional<fs::path> find(const std::string& name) const {
    std::optional<fs::path> found = fs::path(name).has_parent_path() ? std::nullopt : find_program(name, environment_);
    if (!found && !fs::path(name).has_parent_path()) found = program_at(known_folder(CSIDL_SYSTEM) / name);
    if (!found) found = program_at(directory_ / name);
    std::error_code not_a_path;
    if (!found && fs::is_regular_file(directory_ / name, not_a_path)) found = directory_ / name;
    return found ? std::optional(found->lexically_normal()) : std::nullopt;
  }

  fs::path interpreter(const Strings& names, const std::string& script) const {
    for (const std::string& name : names) {
      if (const std::optional<fs::path> found = find_program(name, environment_)) return *found;
    }
    throw Error(fmt::format("{} needs {}, which this Windows machine has not got in PATH", script, join(names, " or ")),
                R"(require os=linux, or for Windows name a .cmd file or write ["cmd", "/c", "LINE"])");
  }

  /// cmd.exe never stands in for sh: it would take "a; b" for one command, and might call that a success.
  Strings without_shell_if_plain(const Strings& shell) const {
    if (!is_made_of(shell[2], R"( _-+=.,:@/\)")) return shell;
    Strings words = split(shell[2], ' ');
    std::erase(words, "");
    return !words.empty() && find(words[0]) ? words : shell;
  }

  Launch batch_file(const Strings& words) {
    if (contains(join(words, ""), "%")) environment_[percent_variable] = "%";
    return through_cmd("/e:on /v:off ", batch_line(words, fmt::format("%{}%", percent_variable)));
  }

  /// With /s it takes all between the outer quotation marks as it stands.
  Launch through_cmd(std::string_view options, const std::string& line) const {
    const fs::path cmd = known_folder(CSIDL_SYSTEM) / "cmd.exe";
    return finish(cmd, fmt::format(R"({} /d {}/s /c "{}")", quoted_word(cmd.string()), options, line));
  }

  Launch finish(const fs::path& program, const std::string& line) const {
    if (contains(line, {"\0", 1})) throw Error("a command or variable holds a NUL character");
    Launch launch{program, wide(line), environment_block(environment_)};
    if (launch.line.size() > longest_line) {
      throw Error(fmt::format("the command of {} is longer than Windows allows", program.filename().string()));
    }
    return launch;
  }

  fs::path directory_;
  StringMap environment_;
};

}  // namespace

Launch launch_for(const Command& command) { return Launcher(command).launch(command.arguments); }

std::string quoted_line(const Strings& words) {
  Strings quoted = words;
  std::ranges::transform(words, quoted.begin(), quoted_word);
  return join(quoted, " ");
}

std::string batch_line(const Strings& words, std::string_view percent) {
  Strings quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) {
    if (word.find_first_of("\r\n") != std::string::npos)
      throw Error("a batch file's argument cannot hold a line break");
    const bool is_plain = !word.empty() && is_made_of(word, R"(_-+.:@/\)");
    quoted.push_back(is_plain ? word : '"' + replace_all(replace_all(word, "\"", "\"\""), "%", percent) + '"');
  }
  return join(quoted, " ");
}

std::optional<fs::path> program_at(const fs::path& stem) {
  for (const char* extension : {"", ".exe", ".com", ".cmd", ".bat"}) {
    fs::path file = fs::path(stem).concat(extension);
    if (is_executable(file)) return file;
  }
  return std::nullopt;
}

}  // namespace muster::platform
