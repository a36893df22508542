#include "runners/command/shell_script.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"

namespace muster {
namespace {

class ShellReader {
 public:
  explicit ShellReader(std::string_view script) : rest_(script) {}

  std::vector<Strings> read() && {
    read_commands('\0');
    return std::move(commands_);
  }

 private:
  static constexpr int deepest_subshell = 50;

  char take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_until(char end) {
    const std::string_view text = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(text.size());
    return text;
  }

  void read_commands(char closer) {
    Strings words;
    while (!rest_.empty() && !take({&closer, 1})) {
      if (take(" ") || take("\t") || take("\r") || take("\\\n")) continue;
      if (rest_.starts_with('#')) {
        take_until('\n');
      } else if (take("<<<") || take(">&") || take(">>") || take(">") || take("&>")) {
        read_word(closer);
      } else if (take("<<-") || take("<<")) {
        document_end_ = read_word(closer);
      } else if (take("<")) {
        add({"cat", read_word(closer)});
      } else if (subshells_ < deepest_subshell && take("(")) {
        add(std::exchange(words, {}));
        read_subshell(')');
      } else if (contains(";&|()\n", rest_.substr(0, 1))) {
        add(std::exchange(words, {}));
        if (take() == '\n') skip_here_document();
      } else {
        words.push_back(read_word(closer));
      }
    }
    add(std::move(words));
  }

  void read_subshell(char closer) {
    ++subshells_;
    commands_.push_back({"("});
    read_commands(closer);
    commands_.push_back({")"});
    --subshells_;
  }

  std::string read_word(char closer) {
    std::string word;
    while (take(" ")) {
    }
    for (bool is_quoted = false; !rest_.empty();) {
      if (!is_quoted && (rest_.front() == closer || contains(" \t\r\n;&|()<>", rest_.substr(0, 1)))) break;
      const char c = take();
      if (c == '"') {
        is_quoted = !is_quoted;
      } else if (c == '\'' && !is_quoted) {
        word += take_until('\'');
        take("'");
      } else if (c == '\\' && !rest_.empty()) {
        word += take();
      } else if (subshells_ < deepest_subshell && (c == '`' || (c == '$' && take("(")))) {
        read_subshell(c == '`' ? c : ')');
        word += '$';
      } else {
        word += c;
      }
    }
    return word;
  }

  void skip_here_document() {
    const std::optional<std::string> end = std::exchange(document_end_, std::nullopt);
    while (end && !rest_.empty() && trim(take_until('\n')) != *end) take("\n");
  }

  void add(Strings words) {
    for (; !words.empty(); words.erase(words.begin())) {
      const std::string word = " " + words.front() + " ";
      if (contains(" then do { case ", word)) {
        ++blocks_;
      } else if (contains(" fi elif done } esac ", word)) {
        blocks_ = std::max(blocks_ - 1, 0);
      } else if (!contains(" ! if else while until time exec command ", word) && !contains(word, "=")) {
        break;
      }
    }
    if (blocks_ == 0 && !words.empty()) commands_.push_back(std::move(words));
  }

  std::string_view rest_;
  std::vector<Strings> commands_;
  std::optional<std::string> document_end_;
  int blocks_ = 0;
  int subshells_ = 0;
};

}  // namespace

std::vector<Strings> unconditional_commands(std::string_view script) { return ShellReader(script).read(); }

std::string script_text(const fs::path& file) {
  constexpr std::uintmax_t most_bytes = std::uintmax_t{256} * 1024;
  std::error_code no_file;
  if (!fs::is_regular_file(file, no_file) || fs::file_size(file, no_file) > most_bytes) return {};
  try {
    const std::string text = read_file(file);
    return text.find('\0') == std::string::npos ? text : "";
  } catch (const Error&) {
    return {};  // The test will say so itself.
  }
}

}  // namespace muster
