#include "runners/dotnet/build/run_settings.h"

#include <fmt/core.h>
#include <libxml/parser.h>
#include <libxml/tree.h>

#include <memory>

#include <utility>
#include "base/error.h"
#include "formats/xml.h"

namespace muster::dotnet {
namespace {

const xmlChar* xml_text(const std::string& text) { return reinterpret_cast<const xmlChar*>(text.c_str()); }

xmlNode* add_child(xmlNode* parent, const std::string& name) {
  return xmlNewChild(parent, nullptr, xml_text(name), nullptr);
}

enum class IfAbsent : bool { give_up, create };

xmlNode* element_at(xmlDoc* document, std::string_view path, IfAbsent if_absent = IfAbsent::give_up) {
  xmlNode* node = xmlDocGetRootElement(document);
  for (const std::string& name : split(path, '.')) {
    xmlNode* child = xmlFirstElementChild(node);
    while (child != nullptr && XmlElement(child).name() != name) child = xmlNextElementSibling(child);
    if (child == nullptr && if_absent == IfAbsent::give_up) return nullptr;
    node = child != nullptr ? child : add_child(node, name);
  }
  return node;
}

bool is_enabled(const XmlElement& collector) { return !equal_ignoring_case(collector.attribute("enabled"), "false"); }

std::string collector_name(const XmlElement& collector) {
  const std::string name = collector.attribute("friendlyName");
  return name.empty() ? collector.attribute("uri") : name;
}

std::vector<XmlElement> children_at(xmlDoc* document, std::string_view path) {
  const xmlNode* node = element_at(document, path);
  return node != nullptr ? XmlElement(node).children() : std::vector<XmlElement>();
}

}  // namespace

RunSettings::RunSettings(const fs::path& file) {
  if (!file.empty() && !fs::is_regular_file(file)) throw InputError("there is no settings file " + file.string());
  const std::string bytes = file.empty() ? "<RunSettings/>" : read_file(file);
  const XmlDocument checked(bytes, file.string());
  if (checked.root().name() != "RunSettings") {
    throw InputError(
        fmt::format("{} is not a .runsettings file: its root is <{}>", file.string(), checked.root().name()),
        "the root must be <RunSettings>");
  }
  document_ = xmlReadMemory(bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr,
                            XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
}

RunSettings::RunSettings(const RunSettings& other) : document_(xmlCopyDoc(other.document_, 1)) {}

RunSettings::~RunSettings() { xmlFreeDoc(document_); }

bool RunSettings::has(std::string_view path) const { return element_at(document_, path) != nullptr; }

std::string RunSettings::get(std::string_view path) const {
  const xmlNode* node = element_at(document_, path);
  return node != nullptr ? std::string(trim(XmlElement(node).text())) : "";
}

void RunSettings::set(std::string_view path, const std::string& value) {
  xmlNode* node = element_at(document_, path, IfAbsent::create);
  xmlNodeSetContent(node, nullptr);
  xmlNodeAddContent(node, xml_text(value));
}

void RunSettings::set_attribute(std::string_view path, const std::string& name, const std::string& value) {
  xmlSetProp(element_at(document_, path, IfAbsent::create), xml_text(name), xml_text(value));
}

void RunSettings::remove(std::string_view path) {
  if (xmlNode* node = element_at(document_, path)) {
    xmlUnlinkNode(node);
    xmlFreeNode(node);
  }
}

void RunSettings::set_parameter(const std::string& name, const std::string& value) {
  xmlNode* parameters = element_at(document_, "TestRunParameters", IfAbsent::create);
  xmlNode* parameter = xmlFirstElementChild(parameters);
  while (parameter != nullptr && XmlElement(parameter).attribute("name") != name) {
    parameter = xmlNextElementSibling(parameter);
  }
  if (parameter == nullptr) parameter = add_child(parameters, "Parameter");
  xmlSetProp(parameter, xml_text("name"), xml_text(name));
  xmlSetProp(parameter, xml_text("value"), xml_text(value));
}

void RunSettings::apply_argument(const std::string& argument) {
  const std::string path = argument.substr(0, argument.find('='));
  const Strings quoted = split(argument, '"');
  if (path.starts_with("TestRunParameters.Parameter(") && quoted.size() == 5) {
    set_parameter(quoted[1], quoted[3]);
    return;
  }
  bool valid = path.size() < argument.size() && contains(path, ".");
  for (const std::string& name : split(path, '.')) valid = valid && xmlValidateNCName(xml_text(name), 0) == 0;
  if (!valid) {
    // Only the part before the value is shown, since values are often secrets.
    throw InputError(fmt::format("a VSTest suite cannot take the argument {}", path),
                     "its arguments are run settings, such as MSTest.MapInconclusiveToFailed=true");
  }
  set(path, argument.substr(path.size() + 1));
}

StringMap RunSettings::environment() const {
  StringMap variables;
  for (const XmlElement& variable : children_at(document_, "RunConfiguration.EnvironmentVariables")) {
    variables[std::string(variable.name())] = variable.text();
  }
  return variables;
}

Strings RunSettings::sections() const {
  Strings names;
  for (const XmlElement& section : XmlElement(xmlDocGetRootElement(document_)).children()) {
    names.emplace_back(section.name());
  }
  return names;
}

Strings RunSettings::enabled_collectors() const {
  Strings names;
  for (const XmlElement& collector : children_at(document_, "DataCollectionRunSettings.DataCollectors")) {
    if (is_enabled(collector)) names.push_back(collector_name(collector));
  }
  return names;
}

void RunSettings::keep_collectors(const std::function<bool(const std::string&)>& is_wanted) {
  bool has_one = false;
  for (xmlNode* next = xmlFirstElementChild(element_at(document_, "DataCollectionRunSettings.DataCollectors"));
       next != nullptr;) {
    xmlNode* node = std::exchange(next, xmlNextElementSibling(next));
    const XmlElement collector(node);
    if (is_enabled(collector) && is_wanted(collector_name(collector)) && !std::exchange(has_one, true)) continue;
    xmlUnlinkNode(node);
    xmlFreeNode(node);
  }
}

std::string RunSettings::xml() const {
  const std::unique_ptr<xmlBuffer, void (*)(xmlBuffer*)> buffer(xmlBufferCreate(), xmlBufferFree);
  xmlNodeDump(buffer.get(), document_, xmlDocGetRootElement(document_), 0, 0);
  return reinterpret_cast<const char*>(xmlBufferContent(buffer.get()));
}

}  // namespace muster::dotnet
