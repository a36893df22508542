#include "load/script/responses/markup.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "load/script/responses/html.h"

namespace muster::load {
namespace {

std::size_t first_of(std::string_view page, std::string_view characters, std::size_t from) {
  return std::min(page.find_first_of(characters, from), page.size());
}

std::size_t first_other_than(std::string_view page, std::string_view characters, std::size_t from) {
  return std::min(page.find_first_not_of(characters, from), page.size());
}

/// Returns the position after the tag.
std::size_t read_attributes(std::string_view page, std::size_t at, StringMap& attributes) {
  while ((at = first_other_than(page, " \t\r\n/=", at)) < page.size() && page[at] != '>' && page[at] != '<') {
    const std::size_t name_end = first_of(page, " \t\r\n/=<>", at);
    const std::string name = lower(page.substr(at, name_end - at));
    at = first_other_than(page, " \t\r\n", name_end);
    std::string_view value;
    if (page.substr(at).starts_with('=')) {
      at = first_other_than(page, " \t\r\n", at + 1);
      const std::size_t quotes = at < page.size() && (page[at] == '"' || page[at] == '\'') ? 1 : 0;
      const std::size_t end = first_of(page, quotes > 0 ? page.substr(at, 1) : " \t\r\n>", at + quotes);
      value = page.substr(at + quotes, end - at - quotes);
      at = end + quotes;
    }
    attributes.emplace(name, value);
  }
  return page.substr(at).starts_with('>') ? at + 1 : at;
}

/// How many bytes of UTF-8 make `units` of UTF-16, in which .NET counts.
std::size_t bytes_for(std::string_view text, std::size_t units) {
  std::size_t at = 0;
  for (std::size_t counted = 0; counted < units && at < text.size(); ++counted) {
    const auto lead = static_cast<unsigned char>(text[at]);
    at += lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead >= 0xF0) ++counted;
  }
  return std::min(at, text.size());
}

}  // namespace

Markup::Markup(std::string_view page) : page_(page) {
  for (std::size_t at = page.find('<'); at < page.size(); at = page.find('<', at)) {
    if (page.substr(at).starts_with("<!--")) {
      at = page.find("-->", at);
      continue;
    }
    Tag tag{.closes = page.substr(at).starts_with("</"), .begin = at};
    at += tag.closes ? 2 : 1;
    if (at == page.size() || std::isalpha(static_cast<unsigned char>(page[at])) == 0) continue;
    // A name ends at a colon, so a tag with a namespace's prefix is not found by its whole name.
    const std::size_t name_end = first_of(page, " \t\r\n/<>:", at);
    tag.name = lower(page.substr(at, name_end - at));
    at = tag.end = read_attributes(page, name_end, tag.attributes);
    tags_.push_back(std::move(tag));
  }
}

std::optional<std::string> Markup::Tag::attribute(const std::string& key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

std::string Markup::inner_text(const Tag& tag, const Probe& probe) const {
  std::string text;
  std::size_t depth = page_.substr(0, tag.end).ends_with("/>") ? 0 : 1;
  for (const Tag* last = &tag; depth > 0; ++last) {
    const Tag* next = last == &tags_.back() ? nullptr : last + 1;
    text += page_.substr(last->end, (next != nullptr ? next->begin : page_.size()) - last->end);
    if (next == nullptr || probe.unclosed) break;
    const std::string_view written = page_.substr(next->begin, next->end - next->begin);
    if (next->name == tag.name && !written.ends_with("/>")) depth = next->closes ? depth - 1 : depth + 1;
    if (depth > 0 && probe.keep_tags) text += written;
  }
  return probe.keep_spaces ? text : collapse_spaces(text);
}

StringMap hidden_fields_of_update(std::string_view body) {
  StringMap fields;
  const auto take = [&](std::size_t size) {
    const std::string_view part = body.substr(0, size);
    body.remove_prefix(std::min(part.size() + 1, body.size()));
    return part;
  };
  for (std::size_t length = 0; std::from_chars(body.data(), body.data() + body.size(), length).ec == std::errc();) {
    take(body.find('|'));
    const std::string_view type = take(body.find('|'));
    const std::string_view name = take(body.find('|'));
    const std::string_view content = take(bytes_for(body, length));
    if (type == "hiddenField") fields.emplace(name, content);
  }
  return fields;
}

}  // namespace muster::load
