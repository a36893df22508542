#include "formats/xml.h"

#include <fmt/core.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>

#include <mutex>

#include "base/error.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::uintmax_t most_bytes = std::uintmax_t{1} << 30;

std::string take(xmlChar* text) {
  const std::unique_ptr<xmlChar, xmlFreeFunc> owner(text, xmlFree);
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

std::string read_bounded(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error) throw InputError(fmt::format("cannot read {}: {}", file.string(), error.message()));
  if (size > most_bytes) throw InputError(file.string() + " is over the limit of 1 GiB for an XML file");
  return read_file(file);
}

/// XML_PARSE_HUGE lets long texts through, but also lifts libxml2's guards against deep nesting and entity bombs.
class ParseGuard {
 public:
  explicit ParseGuard(xmlParserCtxt& parser) {
    parser._private = this;
    parser.sax->entityDecl = [](void* context, const xmlChar*, int, const xmlChar*, const xmlChar*, xmlChar*) {
      of(context).refuse(context, "declares XML entities; write their values in place");
    };
    parser.sax->startElementNs = [](void* context, auto... details) {
      if (++of(context).depth_ > deepest) {
        of(context).refuse(context, fmt::format("nests elements over {} deep", deepest));
      } else {
        xmlSAX2StartElementNs(context, details...);
      }
    };
    parser.sax->endElementNs = [](void* context, auto... details) {
      --of(context).depth_;
      xmlSAX2EndElementNs(context, details...);
    };
  }

  /// Empty unless it stopped the parser.
  const std::string& complaint() const { return complaint_; }

 private:
  static constexpr int deepest = 256;

  static ParseGuard& of(void* context) {
    return *static_cast<ParseGuard*>(static_cast<xmlParserCtxt*>(context)->_private);
  }

  void refuse(void* context, std::string complaint) {
    complaint_ = std::move(complaint);
    xmlStopParser(static_cast<xmlParserCtxt*>(context));
  }

  int depth_ = 0;
  std::string complaint_;
};

/// libxml2 takes a NUL after the root for the end of the file. In UTF-16, one of the first bytes is NUL too.
bool has_stray_nul(std::string_view bytes) {
  const std::size_t first = bytes.find('\0');
  return first != std::string_view::npos && first > 3;
}

}  // namespace

std::string_view XmlElement::name() const { return reinterpret_cast<const char*>(node_->name); }

std::string XmlElement::text() const { return take(xmlNodeGetContent(node_)); }

long XmlElement::line() const { return xmlGetLineNo(node_); }

std::vector<std::string> XmlElement::attribute_names() const {
  std::vector<std::string> names;
  for (const xmlAttr* each = node_->properties; each != nullptr; each = each->next) {
    names.emplace_back(reinterpret_cast<const char*>(each->name));
  }
  return names;
}

std::string XmlElement::attribute(const char* name) const {
  return take(xmlGetProp(node_, reinterpret_cast<const xmlChar*>(name)));
}

std::vector<XmlElement> XmlElement::children(std::string_view name) const {
  std::vector<XmlElement> found;
  for (const xmlNode* node = node_->children; node != nullptr; node = node->next) {
    if (node->type == XML_ELEMENT_NODE && (name.empty() || XmlElement(node).name() == name)) found.emplace_back(node);
  }
  return found;
}

std::optional<XmlElement> XmlElement::child(std::string_view name) const {
  const std::vector<XmlElement> found = children(name);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

XmlDocument::XmlDocument(const fs::path& file) : XmlDocument(read_bounded(file), file.string()) {}

XmlDocument::XmlDocument(std::string_view bytes, const std::string& origin) : document_(nullptr, xmlFreeDoc) {
  static std::once_flag initialised;
  std::call_once(initialised, xmlInitParser);
  const std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> parser(xmlNewParserCtxt(), xmlFreeParserCtxt);
  if (bytes.size() > most_bytes) throw InputError(origin + " is over the limit of 1 GiB for XML");
  ParseGuard guard(*parser);
  document_.reset(xmlCtxtReadMemory(parser.get(), bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr,
                                    XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_HUGE));
  if (!guard.complaint().empty()) throw InputError(fmt::format("{} {}", origin, guard.complaint()));
  // At one of its own limits libxml2 stops, and may still return what it has read.
  const xmlError* error = xmlCtxtGetLastError(parser.get());
  const bool stopped = error != nullptr && (error->level == XML_ERR_FATAL || error->code == XML_ERR_NO_MEMORY);
  if (!document_ || stopped) {
    if (error == nullptr || error->message == nullptr) throw InputError(origin + " is empty");
    throw InputError(fmt::format("{}:{}: malformed XML: {}", origin, error->line, trim(error->message)));
  }
  if (has_stray_nul(bytes)) throw InputError(origin + ": malformed XML: it holds a NUL byte");
}

XmlElement XmlDocument::root() const { return XmlElement(xmlDocGetRootElement(document_.get())); }

}  // namespace muster
