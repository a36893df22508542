#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.h"
#include "load/formats/reading.h"
#include "load/formats/recordings.h"
#include "load/script/escaping.h"
#include "load/script/responses/json_value.h"

namespace muster::load {
namespace {

/// Takes what follows a backslash in $'...'.
std::string take_c_escape(std::string_view& rest) {
  const char kind = rest.front();
  rest.remove_prefix(1);
  if (kind == 'u' && rest.size() >= 4) {
    // A character beyond 16 bits comes as two escapes.
    for (const std::size_t size : {4, 10}) {
      const std::optional<JsonValue> text = JsonValue::parse("\"\\u" + std::string(rest.substr(0, size)) + "\"");
      if (!text) continue;
      rest.remove_prefix(std::min(size, rest.size()));
      return text->text;
    }
  }
  unsigned char byte = kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : kind;
  if (kind == 'x') {
    const std::string_view digits = rest.substr(0, 2);
    rest.remove_prefix(std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data());
  }
  return {static_cast<char>(byte)};
}

[[noreturn]] void refuse_shell(char c) {
  throw InputError(fmt::format("the command needs a shell, for its {}", c),
                   "give one curl command with its values written out, as \"Copy as cURL (bash)\" does");
}

/// Takes the rest of a quotation, whose opening has been taken.
std::string take_quoted(std::string_view& rest, char quote, bool c_escapes) {
  std::string text;
  while (!rest.starts_with(quote)) {
    if (rest.size() < 2) throw InputError("a quote in the command is never closed");
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '\\' && c_escapes) {
      text += take_c_escape(rest);
    } else if (c == '\\' && quote == '"' && contains("\"\\$`", rest.substr(0, 1))) {
      text += rest.front();
      rest.remove_prefix(1);
    } else {
      if (quote == '"' && (c == '$' || c == '`')) refuse_shell(c);
      text += c;
    }
  }
  rest.remove_prefix(1);
  return text;
}

class CurlReader {
 public:
  LoadPlan read(const Strings& words) {
    if (words.empty() || words.front() != "curl") throw InputError("the command does not start with curl");
    for (std::size_t next = 1; next < words.size();) {
      const std::string& word = words[next++];
      const auto value = [&](const std::string& option) {
        if (next == words.size()) throw InputError(fmt::format("curl's {} needs a value", option));
        return words[next++];
      };
      if (!word.starts_with('-')) {
        apply("--url", word);
      } else if (word.starts_with("--")) {
        if (!set_flag(word)) apply(word, takes_value(word) ? value(word) : "");
      } else {
        for (std::size_t at = 1; at < word.size(); ++at) {
          const std::string option = long_form(word[at]);
          if (set_flag(option)) continue;
          apply(option, !takes_value(option) ? "" : at + 1 < word.size() ? word.substr(at + 1) : value(option));
          break;
        }
      }
    }
    return finish();
  }

 private:
  static std::string long_form(char letter) {
    static const std::map<char, std::string> names{
        {'X', "request"}, {'H', "header"},     {'d', "data"},       {'F', "form"},     {'u', "user"},
        {'b', "cookie"},  {'A', "user-agent"}, {'e', "referer"},    {'m', "max-time"}, {'x', "proxy"},
        {'o', "output"},  {'w', "write-out"},  {'L', "location"},   {'k', "insecure"}, {'G', "get"},
        {'I', "head"},    {'s', "silent"},     {'S', "show-error"}, {'v', "verbose"},  {'i', "include"},
        {'f', "fail"},    {'g', "globoff"}};
    return names.contains(letter) ? "--" + names.at(letter) : std::string{'-', letter};
  }

  static bool takes_value(const std::string& option) {
    return contains(
        " --url --request --header --data --data-raw --data-binary --data-ascii --data-urlencode --json --form --user "
        "--cookie --user-agent --referer --max-time --proxy --output --write-out ",
        " " + option + " ");
  }

  bool set_flag(const std::string& option) {
    const std::map<std::string, bool*> flags{{"--location", &request_.follow_redirects},
                                             {"--insecure", &insecure_},
                                             {"--get", &data_in_query_},
                                             {"--head", &head_},
                                             {"--http2", &http2_}};
    if (flags.contains(option)) return *flags.at(option) = true;
    return contains(" --silent --show-error --verbose --include --fail --globoff --compressed --http1.1 --basic ",
                    " " + option + " ");
  }

  void add_data(const std::string& option, std::string value) {
    if (option == "--data-urlencode") {
      const std::size_t sign = value.find_first_of("=@");
      if (sign != std::string::npos && value[sign] == '@')
        throw InputError("cannot import --data-urlencode of a file", "write its text in the command");
      std::string encoded = sign == std::string::npos || sign == 0 ? "" : value.substr(0, sign + 1);
      append_escaped(encoded, value.substr(sign + 1), Escape::form);
      value = encoded;
    } else if (option != "--data-raw" && value.starts_with('@')) {
      if (!fs::is_regular_file(value.substr(1))) throw InputError("there is no file " + value.substr(1));
      value = read_file(value.substr(1));
      if (option == "--data" || option == "--data-ascii")
        std::erase_if(value, [](char c) { return c == '\r' || c == '\n'; });
    }
    is_json_ |= option == "--json";
    data_.push_back(std::move(value));
  }

  void add_upload(const std::string& text) {
    const std::size_t sign = text.find("=@");
    if (sign == std::string::npos || sign != text.find('=')) {
      const std::size_t end = std::min(text.find('='), text.size());
      return request_.form.push_back({text.substr(0, end), text.substr(std::min(end + 1, text.size()))});
    }
    const Strings parts = split(text.substr(sign + 2), ';');
    Field field{.name = text.substr(0, sign),
                .value = fs::path(parts.front()).filename().string(),
                .file = fs::absolute(parts.front()).string()};
    for (const std::string& part : parts) {
      if (part.starts_with("type=")) field.content_type = part.substr(5);
      if (part.starts_with("filename=")) field.value = part.substr(9);
    }
    request_.form.push_back(std::move(field));
  }

  void set_user(const std::string& user_and_password) {
    const std::string user = user_and_password.substr(0, user_and_password.find(':'));
    request_.credentials = {user, "{{" + recording_.variable_for("password", user_and_password, "the password") + "}}"};
  }

  void set_url(std::string url) {
    const std::size_t start = url.find("://") + 3;
    if (const std::size_t sign = url.rfind('@', url.find_first_of("/?#", start)); sign != std::string::npos) {
      set_user(percent_decode(url.substr(start, sign - start)));
      url.erase(start, sign + 1 - start);
    }
    request_.url = std::move(url);
  }

  void apply(const std::string& option, const std::string& value) {
    static const StringMap headers{{"--cookie", "Cookie"}, {"--user-agent", "User-Agent"}, {"--referer", "Referer"}};
    if (!takes_value(option))
      throw InputError("cannot import curl's " + option, "leave it out, and add what it does to the load file");
    const std::size_t colon = std::min(value.find(':'), value.size());
    if (option == "--url") {
      if (!request_.url.empty()) throw InputError("the command has more than one URL", "import them apart");
      set_url(contains(value, "://") ? value : "http://" + value);
    } else if (option == "--request") {
      method_ = value;
    } else if (option == "--header") {
      recording_.add_header(value.substr(0, colon), std::string(trim(value.substr(std::min(colon + 1, value.size())))),
                            request_);
    } else if (headers.contains(option)) {
      recording_.add_header(headers.at(option), value, request_);
    } else if (option == "--user") {
      set_user(value);
    } else if (option == "--form") {
      add_upload(value);
    } else if (option == "--max-time") {
      request_.timeout_s = parse_duration(value + "s");
    } else if (option == "--proxy") {
      proxy_ = contains(value, "@") ? "{{env.PROXY}}" : value;
      if (proxy_ != value) add_once(recording_.notes, "the proxy has a password; set its URL as the variable PROXY");
    } else if (option.starts_with("--data") || option == "--json") {
      add_data(option, value);
    }
  }

  LoadPlan finish() {
    if (request_.url.empty()) throw InputError("the command has no URL");
    if (!request_.form.empty() &&
        std::ranges::all_of(request_.form, [](const Field& field) { return field.file.empty(); }))
      request_.content_type = "multipart/form-data";
    if (!data_.empty() && data_in_query_) {
      request_.url += (contains(request_.url, "?") ? "&" : "?") + join(data_, "&");
    } else if (!data_.empty()) {
      set_recorded_body(join(data_, is_json_ ? "" : "&"), request_);
      request_.content_type = is_json_ ? "application/json" : "application/x-www-form-urlencoded";
    }
    const bool has_body = !request_.form.empty() || (!data_.empty() && !data_in_query_);
    request_.method = !method_.empty() ? method_ : head_ ? "HEAD" : has_body ? "POST" : "GET";
    recording_.take_passwords_out(request_);
    LoadPlan plan = plan_for({.place = "curl", .name = "curl", .steps = {{.place = "curl", .request = request_}}});
    plan.scenarios.front().iterations = 1;
    plan.notes = recording_.notes;
    plan.insecure = insecure_;
    plan.proxy = proxy_;
    if (http2_) plan.http = HttpVersion::negotiated;
    return plan;
  }

  Request request_{.follow_redirects = false};
  std::string method_;
  std::string proxy_;
  Strings data_;
  Recording recording_;
  bool is_json_ = false;
  bool insecure_ = false;
  bool data_in_query_ = false;
  bool head_ = false;
  bool http2_ = false;
};

}  // namespace

Strings shell_words(std::string_view command) {
  const std::string text = replace_all(std::string(trim(command)), "\\\r\n", "\\\n");
  Strings words;
  bool in_word = false;
  for (std::string_view rest = text; !rest.empty();) {
    const bool c_escapes = rest.starts_with("$'");
    const char c = rest[c_escapes ? 1 : 0];
    rest.remove_prefix(c_escapes ? 2 : 1);
    if (c == '\\' && rest.starts_with('\n')) {
      rest.remove_prefix(1);
    } else if (c == '#' && !in_word) {
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    } else if (trim({&c, 1}).empty()) {
      in_word = false;
    } else {
      if (contains("|&;<>`$^", {&c, 1})) refuse_shell(c);
      if (!std::exchange(in_word, true)) words.emplace_back();
      const bool is_escape = c == '\\' && !rest.empty();
      words.back() +=
          c == '\'' || c == '"' ? take_quoted(rest, c, c_escapes) : std::string(1, is_escape ? rest.front() : c);
      if (is_escape) rest.remove_prefix(1);
    }
  }
  return words;
}

LoadPlan read_curl(const Strings& words) { return CurlReader().read(words); }

}  // namespace muster::load
