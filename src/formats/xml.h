#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

struct _xmlDoc;   // NOLINT(bugprone-reserved-identifier): libxml2's names
struct _xmlNode;  // NOLINT(bugprone-reserved-identifier)

namespace muster {

/// An element of an XmlDocument, which must outlive it. Names are compared without their namespace.
class XmlElement {
 public:
  explicit XmlElement(const _xmlNode* node) : node_(node) {}

  std::string_view name() const;
  std::string text() const;
  long line() const;
  std::vector<std::string> attribute_names() const;

  /// Empty when absent.
  std::string attribute(const char* name) const;

  /// All child elements, or those called `name`.
  std::vector<XmlElement> children(std::string_view name = {}) const;
  std::optional<XmlElement> child(std::string_view name) const;

 private:
  const _xmlNode* node_;
};

/// Reads all of a document or none, in any encoding, and never fetches or expands entities. Throws InputError with the
/// file and line.
class XmlDocument {
 public:
  explicit XmlDocument(const fs::path& file);
  XmlDocument(std::string_view bytes, const std::string& origin);

  XmlElement root() const;

 private:
  std::unique_ptr<_xmlDoc, void (*)(_xmlDoc*)> document_;
};

}  // namespace muster
