#pragma once

// What every file of this folder needs of Windows.

// clang-format off
#include <winsock2.h>
#include <windows.h>
#include <shlobj.h>
// clang-format on

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "platform/io.h"

namespace muster::platform {

/// Windows' own words for an error.
std::string error_text(DWORD error);

/// Work out `action` before the call that may fail, or pass the error: building a string can change the last one.
[[noreturn]] void fail(const std::string& action, DWORD error = GetLastError());

std::wstring wide(std::string_view utf8);
std::string narrow(std::wstring_view utf16);

/// Owns a kernel object. Windows has two values for "none", and both become null.
class Owned {
 public:
  explicit Owned(HANDLE handle = nullptr) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle, CloseHandle) {}

  HANDLE get() const { return handle_.get(); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  std::unique_ptr<void, decltype(&CloseHandle)> handle_;
};

/// An event that stays set.
Owned new_event();

/// Opens a file or a folder, leaving others free to read, write and delete it.
Owned open_shared(const fs::path& path, DWORD access, DWORD disposition = OPEN_EXISTING, DWORD flags = 0);

/// `which` is such as CSIDL_WINDOWS. Throws Error.
fs::path known_folder(int which);

/// What a Handle owns here. Pipes, sockets and processes are each waited for in a way of their own.
class Resource {
 public:
  explicit Resource(Owned object) : object_(std::move(object)) {}
  virtual ~Resource() = default;

  HANDLE object() const { return object_.get(); }

  /// Between these two, `object` is signalled whenever there is something to read.
  virtual void begin_wait() {}
  virtual void end_wait() {}

 private:
  Owned object_;
};

/// Returns the end that a child writes to. What it writes is read with plain line ends.
Owned open_output_pipe(Stream& read_end);

}  // namespace muster::platform
