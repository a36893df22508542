#include "store/postgresql/url.h"

#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "store/postgresql/libpq.h"

namespace muster {
namespace {

[[noreturn]] void refuse_url(const std::string& fault) {
  throw InputError(
      "the database's URL " + fault,
      "write postgresql://USER:PASSWORD@HOST:PORT/NAME, with %40 for @, %2F for / and %25 for % in a part");
}

/// libpq would take a piece of such a password for the host or the port, and quote it in its errors.
bool has_stray_at_sign(std::string_view text) {
  const std::size_t last = text.rfind('@');
  return last != std::string_view::npos && text.find_first_of("@/", text.find("//") + 2) != last;
}

}  // namespace

DatabaseUrl::DatabaseUrl(std::string text) : text_(std::move(text)) {
  if (!text_.starts_with("postgresql://") && !text_.starts_with("postgres://"))
    refuse_url("must start with postgresql://");
  if (has_stray_at_sign(text_)) refuse_url("has an @ or a / out of place");
  if (printable_line(text_) != text_) refuse_url("has a control character");
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      pq().conninfoParse(text_.c_str(), nullptr), pq().conninfoFree);
  if (!options) refuse_url("is malformed, or has a parameter that libpq does not know");
  StringMap parts;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parts[option->keyword] = option->val;
  }
  // With no @, libpq takes the password for the port, and quotes it.
  if (parts.contains("port") && parts["port"].find_first_not_of("0123456789,") != std::string::npos)
    refuse_url("has a port that is not a number");
  has_password_ = parts.contains("password");
  name_ = "the database";
  if (parts.contains("dbname")) name_ += " " + parts["dbname"];
  if (parts.contains("host")) name_ += " on " + parts["host"];
  if (parts.contains("host") && parts.contains("port") && !contains(parts["host"], ",")) name_ += ":" + parts["port"];
}

}  // namespace muster
