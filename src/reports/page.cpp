#include "reports/page.h"

#include <map>

#include "base/file.h"
#include "base/text.h"

namespace muster {
namespace {

#include "dashboard.inc"

}  // namespace

std::string dashboard_page(std::string report) {
  // In JSON "<" occurs only within strings, where it could otherwise end the element.
  return page_before_data + replace_all(std::move(report), "<", "\\u003c") + page_after_data;
}

std::string_view dashboard_policy() { return page_policy; }

std::string_view safe_media_type(const std::string& name) {
  constexpr std::string_view text = "text/plain;charset=utf-8";
  static const std::map<std::string, std::string_view> types{
      {".png", "image/png"},   {".jpg", "image/jpeg"},  {".jpeg", "image/jpeg"},
      {".gif", "image/gif"},   {".webp", "image/webp"}, {".mp4", "video/mp4"},
      {".webm", "video/webm"}, {".txt", text},          {".log", text}};
  const auto known = types.find(lower(fs::path(name).extension().string()));
  return known != types.end() ? known->second : "application/octet-stream";
}

}  // namespace muster
