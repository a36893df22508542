#include "load/engine/user/session.h"

#include <fmt/core.h>

#include "formats/encodings.h"
#include "load/http/decoding.h"
#include "load/script/secrets.h"

namespace muster::load {
namespace {

constexpr std::size_t most_shown_bytes = 3000;
constexpr std::size_t most_shown_of_a_variable = 200;

/// Secrets are hidden before it is cut, so that no part of one is left.
std::string excerpt(std::string_view text, const Strings& secrets, std::size_t most_bytes) {
  constexpr std::size_t margin = 32768;
  std::string shown = masked(std::string(text.substr(0, most_bytes + margin)), secrets);
  if (shown.size() > most_bytes || text.size() > most_bytes + margin) shown = shown.substr(0, most_bytes) + "...";
  return printable(trim(replace_all(std::move(shown), "\r\n", "\n")));
}

std::string text_of(Response& response) {
  const bool is_readable = decode_body(response).empty() && (response.size == 0 || !response.body.empty()) &&
                           response.body.find('\0') == std::string::npos;
  const std::string status = response.status > 0 ? fmt::format("status {}\r\n", response.status) : "";
  return fmt::format("{}{}\r\n{}", status, response.headers,
                     is_readable ? response.body : "(" + counted(response.size, "byte") + ")");
}

}  // namespace

Strings UserSession::secrets() const {
  Strings values;
  for (const Template& secret : program.names.secrets()) {
    try {
      values.push_back(secret.fill(scope));
    } catch (const StepError&) {
      continue;  // It has no value yet.
    }
  }
  for (const auto& [name, slot] : program.names.slots()) {
    if (scope.variables[slot] && is_secret_name(name)) values.push_back(*scope.variables[slot]);
  }
  if (const std::string line(trim(client.origins.proxy_authorization())); !line.empty()) {
    const std::string token = line.substr(line.rfind(' ') + 1);
    const std::string user_and_password = from_base64(token);
    values.insert(values.end(), {token, user_and_password.substr(user_and_password.find(':') + 1)});
  }
  return values;
}

std::string UserSession::without_secrets(std::string_view text) const {
  return excerpt(text, secrets(), most_shown_bytes);
}

bool UserSession::holds_secret(const std::string& text) const { return masked(text, secrets()) != text; }

void UserSession::report_failure(Trace failure, Series* series, std::string_view request, Response* response) const {
  const bool is_kept = series != nullptr && series->reserve_sample(failure.error);
  if (!is_kept && !trace) return;
  Strings hidden = secrets();
  add_secrets_in_headers(request, hidden);
  if (response != nullptr) add_secrets_in_headers(response->headers, hidden);
  ErrorSample& sample = failure.detail;
  sample = {failure.error, excerpt(request, hidden, most_shown_bytes),
            response != nullptr ? excerpt(text_of(*response), hidden, most_shown_bytes) : ""};
  for (const auto& [name, slot] : program.names.slots()) {
    if (!scope.variables[slot]) continue;
    sample.variables[name] =
        is_secret_name(name) ? std::string(mask) : excerpt(*scope.variables[slot], hidden, most_shown_of_a_variable);
  }
  if (is_kept) series->error_samples.push_back(sample);
  if (trace) trace(failure);
}

}  // namespace muster::load
