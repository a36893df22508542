#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

struct _xmlTextWriter;  // NOLINT(bugprone-reserved-identifier): libxml2's name

namespace muster {

/// Streams well-formed XML, whatever bytes it is given.
class XmlWriter {
 public:
  using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

  explicit XmlWriter(std::ostream& out);

  /// Writes an element around whatever `content` writes.
  void element(const char* name, Attributes attributes, const std::function<void()>& content = {});
  void text_element(const char* name, Attributes attributes, std::string_view text);

  /// Adds one to the element whose content is about to begin.
  void attribute(const char* name, std::string_view value);

 private:
  std::unique_ptr<_xmlTextWriter, void (*)(_xmlTextWriter*)> writer_;
};

}  // namespace muster
