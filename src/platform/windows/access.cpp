#include "platform/windows/access.h"

#include <aclapi.h>
#include <fmt/core.h>
#include <sddl.h>

namespace muster::platform {
namespace {

std::string identifier_text(PSID identifier) {
  wchar_t* text = nullptr;
  if (!ConvertSidToStringSidW(identifier, &text)) return {};
  const std::unique_ptr<void, decltype(&LocalFree)> owner(text, LocalFree);
  return narrow(text);
}

}  // namespace

const std::string& own_account() {
  static const std::string account = [] {
    HANDLE opened = nullptr;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened)) fail("find this process's account");
    const Owned token(opened);
    struct {
      TOKEN_USER user;
      std::byte identifier[SECURITY_MAX_SID_SIZE];
    } found{};
    DWORD size = 0;
    if (!GetTokenInformation(token.get(), TokenUser, &found, sizeof found, &size)) fail("find this process's account");
    return identifier_text(found.user.User.Sid);
  }();
  return account;
}

std::string owner_of(const fs::path& path) {
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (GetNamedSecurityInfoW(path.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, nullptr, nullptr, nullptr,
                            &descriptor) != ERROR_SUCCESS) {
    return {};
  }
  const std::unique_ptr<void, decltype(&LocalFree)> holder(descriptor, LocalFree);
  return identifier_text(owner);
}

PrivateAccess::PrivateAccess(const std::string& account) {
  const std::wstring rules = wide(fmt::format("D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;{})", account));
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(rules.c_str(), SDDL_REVISION_1,
                                                            &attributes_.lpSecurityDescriptor, nullptr)) {
    fail("describe private access");
  }
  descriptor_.reset(attributes_.lpSecurityDescriptor);
}

PrivateAccess::PrivateAccess() : PrivateAccess(own_account()) {}

void PrivateAccess::apply_to(const fs::path& path) const {
  BOOL is_present = FALSE;
  BOOL is_default = FALSE;
  PACL rules = nullptr;
  GetSecurityDescriptorDacl(descriptor_.get(), &is_present, &rules, &is_default);
  std::wstring name = path.native();
  const DWORD error = SetNamedSecurityInfoW(name.data(), SE_FILE_OBJECT,
                                            DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, nullptr,
                                            nullptr, rules, nullptr);
  if (error != ERROR_SUCCESS) fail("protect " + path.string(), error);
}

}  // namespace muster::platform
