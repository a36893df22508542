#include "load/script/responses/html.h"

#include <libxml/HTMLparser.h>
#include <libxml/parserInternals.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "load/http/url.h"

namespace muster::load {
namespace {

const char* text_at(const xmlChar* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

unsigned code_of_entity(const std::string& name) {
  if (!name.starts_with('#')) {
    const htmlEntityDesc* entity = htmlEntityLookup(reinterpret_cast<const xmlChar*>(name.c_str()));
    return entity != nullptr ? entity->value : 0;
  }
  const bool hexadecimal = name[1] == 'x' || name[1] == 'X';
  unsigned code = 0;
  std::from_chars(name.data() + (hexadecimal ? 2 : 1), name.data() + name.size(), code, hexadecimal ? 16 : 10);
  return code <= 0x10FFFF ? code : 0;
}

std::optional<std::string> dependent_of(const Html::Tag& tag, bool visual_studio) {
  if (tag.name == "link") {
    const std::string relation = lower(tag.attribute("rel").value_or(""));
    return contains(relation, "stylesheet") || (!visual_studio && contains(relation, "icon")) ? tag.attribute("href")
                                                                                              : std::nullopt;
  }
  const bool is_frame = tag.name == "embed" || tag.name == "iframe" || tag.name == "frame";
  const bool loads = tag.name == "img" || tag.name == "script" || tag.name == "input" || (is_frame && !visual_studio);
  return tag.attribute(loads ? "src" : "background");
}

}  // namespace

struct Html::Reader {
  static void start(void* self, const xmlChar* name, const xmlChar** attributes) {
    auto& [html, open] = *static_cast<Reader*>(self);
    open.push_back(html.tags_.size());
    Tag& tag = html.tags_.emplace_back(Tag{text_at(name), {}, html.text_.size(), html.text_.size(), open.back() + 1});
    for (; attributes != nullptr && *attributes != nullptr; attributes += 2) {
      tag.attributes.emplace(text_at(attributes[0]), text_at(attributes[1]));
    }
  }

  static void end(void* self, const xmlChar* /*name*/) {
    auto& [html, open] = *static_cast<Reader*>(self);
    if (open.empty()) return;
    html.tags_[open.back()].text_end = html.text_.size();
    html.tags_[open.back()].end = html.tags_.size();
    open.pop_back();
  }

  static void text(void* self, const xmlChar* bytes, int size) {
    static_cast<Reader*>(self)->html.text_.append(text_at(bytes), size);
  }

  Html& html;
  std::vector<std::size_t> open;
};

Html::Html(std::string_view page) {
  const std::unique_ptr<htmlParserCtxt, void (*)(htmlParserCtxt*)> parser(
      htmlCreateMemoryParserCtxt(page.data(), static_cast<int>(page.size())), htmlFreeParserCtxt);
  if (!parser) return;
  Reader reader{*this};
  *parser->sax = {.startElement = Reader::start,
                  .endElement = Reader::end,
                  .characters = Reader::text,
                  .ignorableWhitespace = Reader::text,
                  .cdataBlock = [](void*, const xmlChar*, int) {}};
  parser->userData = &reader;
  // Left alone, libxml2 takes a page with no <meta charset> for Latin-1.
  const bool is_utf8 = valid_utf8(page) == page;
  htmlCtxtUseOptions(parser.get(), HTML_PARSE_NONET | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NOIMPLIED |
                                       (is_utf8 ? HTML_PARSE_IGNORE_ENC : 0));
  if (is_utf8) xmlSwitchEncoding(parser.get(), XML_CHAR_ENCODING_UTF8);
  htmlParseDocument(parser.get());
}

std::optional<std::string> Html::Tag::attribute(const std::string& key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

std::string Html::text_of(const Tag& tag) const {
  return collapse_spaces(std::string_view(text_).substr(tag.text_begin, tag.text_end - tag.text_begin));
}

std::string collapse_spaces(std::string_view spaced) {
  std::string text;
  for (const char c : trim(spaced)) {
    const bool blank = trim({&c, 1}).empty();
    if (!blank || !text.ends_with(' ')) text += blank ? ' ' : c;
  }
  return text;
}

const Html::Tag* Html::selected_option(const Tag& select) const {
  const Tag* first = nullptr;
  for (const Tag* tag = &select + 1; tag != tags_.data() + select.end; ++tag) {
    if (tag->name != "option") continue;
    if (tag->attributes.contains("selected")) return tag;
    if (first == nullptr) first = tag;
  }
  return first;
}

std::optional<std::string> Html::value_of_field(const Tag& tag) const {
  if (tag.name == "input" || tag.name == "button") return tag.attribute("value").value_or("");
  if (tag.name == "textarea") return text_.substr(tag.text_begin, tag.text_end - tag.text_begin);
  const Tag* option = tag.name == "select" ? selected_option(tag) : nullptr;
  return option == nullptr ? std::nullopt : std::optional(option->attribute("value").value_or(text_of(*option)));
}

Strings Html::dependents(std::string base_url, bool visual_studio) const {
  Strings urls;
  for (const Tag& tag : tags_) {
    if (tag.name == "base" && tag.attribute("href")) base_url = resolve_reference(base_url, *tag.attribute("href"));
    const std::optional<std::string> reference = dependent_of(tag, visual_studio);
    if (!reference || trim(*reference).empty()) continue;
    std::string url = resolve_reference(base_url, *reference);
    if (Url::parse(url) && std::ranges::count(urls, url) == 0) urls.push_back(std::move(url));
  }
  return urls;
}

std::string decode_entities(std::string_view text) {
  constexpr std::size_t longest_entity = 12;
  std::string out;
  for (std::size_t start = text.find('&'); start != std::string_view::npos; start = text.find('&')) {
    out += text.substr(0, start);
    text.remove_prefix(start);
    const std::size_t end = text.substr(0, longest_entity).find(';');
    const unsigned code = end == std::string_view::npos ? 0 : code_of_entity(std::string(text.substr(1, end - 1)));
    std::array<xmlChar, 5> character{'&'};
    if (code != 0) xmlCopyCharMultiByte(character.data(), static_cast<int>(code));
    out += text_at(character.data());
    text.remove_prefix(code != 0 ? end + 1 : 1);
  }
  return out.append(text);
}

}  // namespace muster::load
