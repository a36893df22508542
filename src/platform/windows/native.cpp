#include "platform/windows/native.h"

#include <fmt/core.h>

#include <array>
#include <boost/nowide/utf/convert.hpp>

#include "base/error.h"
#include "base/text.h"

namespace muster::platform {

std::string error_text(DWORD error) {
  std::array<wchar_t, 512> text{};
  const DWORD size = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, error, 0,
                                    text.data(), text.size(), nullptr);
  std::string message(trim(narrow({text.data(), size})));
  if (message.ends_with('.')) message.pop_back();
  return message.empty() ? fmt::format("error {}", error) : replace_all(message, "%1", "it");
}

void fail(const std::string& action, DWORD error) { throw Error("cannot " + action + ": " + error_text(error)); }

std::wstring wide(std::string_view utf8) {
  return boost::nowide::utf::convert_string<wchar_t>(utf8.data(), utf8.data() + utf8.size());
}

std::string narrow(std::wstring_view utf16) {
  return boost::nowide::utf::convert_string<char>(utf16.data(), utf16.data() + utf16.size());
}

Owned new_event() {
  Owned event(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  if (!event) fail("create an event");
  return event;
}

Owned open_shared(const fs::path& path, DWORD access, DWORD disposition, DWORD flags) {
  return Owned(CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                           disposition, flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

fs::path known_folder(int which) {
  std::array<wchar_t, MAX_PATH> folder{};
  const HRESULT result = SHGetFolderPathW(nullptr, which | CSIDL_FLAG_DONT_VERIFY, nullptr, 0, folder.data());
  if (result != S_OK) fail("find one of Windows' own folders", static_cast<DWORD>(result));
  return folder.data();
}

}  // namespace muster::platform
