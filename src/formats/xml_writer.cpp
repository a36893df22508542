#include "formats/xml_writer.h"

#include <libxml/xmlwriter.h>

#include "base/text.h"

namespace muster {
namespace {

const xmlChar* xml(const char* text) { return reinterpret_cast<const xmlChar*>(text); }

int write_to_stream(void* stream, const char* bytes, int size) {
  static_cast<std::ostream*>(stream)->write(bytes, size);
  return size;
}

}  // namespace

XmlWriter::XmlWriter(std::ostream& out)
    : writer_(xmlNewTextWriter(xmlOutputBufferCreateIO(write_to_stream, nullptr, &out, nullptr)), xmlFreeTextWriter) {
  xmlTextWriterSetIndent(writer_.get(), 1);
  xmlTextWriterStartDocument(writer_.get(), nullptr, "UTF-8", nullptr);
}

void XmlWriter::element(const char* name, Attributes attributes, const std::function<void()>& content) {
  xmlTextWriterStartElement(writer_.get(), xml(name));
  for (const auto& [key, value] : attributes) attribute(key, value);
  if (content) content();
  xmlTextWriterEndElement(writer_.get());
}

void XmlWriter::attribute(const char* name, std::string_view value) {
  xmlTextWriterWriteAttribute(writer_.get(), xml(name), xml(printable(value).c_str()));
}

void XmlWriter::text_element(const char* name, Attributes attributes, std::string_view text) {
  element(name, attributes, [&] { xmlTextWriterWriteString(writer_.get(), xml(printable(text).c_str())); });
}

}  // namespace muster
