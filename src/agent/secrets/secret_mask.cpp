#include "agent/secrets/secret_mask.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "formats/encodings.h"
#include "platform/files.h"

namespace muster {
namespace {

/// Shorter lines, such as the braces of JSON, tell nothing and occur everywhere.
constexpr std::size_t shortest_form = 8;

// Frameworks, and Muster itself, cut long text short. What is left of a value's start or end is masked too.
constexpr std::size_t shortest_part_at_a_cut = 6;
constexpr std::size_t shortest_part_elsewhere = 16;
constexpr std::array<std::string_view, 6> cuts_after{"...", "\n[...", "…", "···", "\"...", "\"···"};
constexpr std::array<std::string_view, 6> cuts_before{"...", "...]\n", "…", "···", "...\"", "···\""};

struct Occurrence {
  std::size_t at = 0;
  std::size_t size = 0;
  std::string mask;
};

std::string mask_of_part(const std::string& name, std::size_t from, std::size_t to) {
  return fmt::format("***{}[{}:{}]***", name, from, to);
}

/// URL encoders differ in the marks that they keep, in how they write a space, and in the case of their digits.
void add_url_encodings(const std::string& value, StringMap& encodings) {
  std::size_t number = 0;
  for (const std::string_view kept : {"", "-._~", "-._~/", "-._*", "-._~!*'()", "-._!*()"}) {
    for (const bool is_form : {false, true}) {
      for (const bool is_upper : {true, false}) {
        std::string& text = encodings[number++ == 0 ? "url" : fmt::format("url-{}", number)];
        for (const char letter : value) {
          const std::string escape = percent_encode({&letter, 1});
          if (letter == ' ' && is_form) {
            text += '+';
          } else {
            text += escape.size() == 1 || kept.find(letter) != std::string_view::npos ? std::string(1, letter)
                    : is_upper                                                        ? escape
                                                                                      : lower(escape);
          }
        }
      }
    }
  }
}

/// For ASCII text. Without the outer zero it is the same in both byte orders.
std::string as_utf16(std::string_view text) {
  std::string wide;
  for (const char letter : text) wide.append(wide.empty() ? 0 : 1, '\0').push_back(letter);
  return wide;
}

StringMap encodings_of(const std::string& value) {
  const auto json = [&](bool only_ascii) {
    const std::string quoted =
        nlohmann::json(value).dump(-1, ' ', only_ascii, nlohmann::json::error_handler_t::replace);
    return quoted.substr(1, quoted.size() - 2);
  };
  const std::string xml_text = replace_all(replace_all(replace_all(value, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  const std::string xml = replace_all(xml_text, "\"", "&quot;");
  StringMap encodings{{"escaped", replace_all(replace_all(value, "\\", "\\\\"), "\n", "\\n")},
                      {"json", json(false)},
                      {"json-ascii", json(true)},
                      {"json-slashes", replace_all(json(true), "/", "\\/")},
                      {"xml", xml},
                      {"xml-apos", replace_all(xml, "'", "&apos;")},
                      {"xml-decimal", replace_all(xml, "'", "&#39;")},
                      {"xml-hex", replace_all(xml, "'", "&#x27;")},
                      {"xml-text", xml_text}};
  add_url_encodings(value, encodings);
  // As in "user:password", a value may start at any byte of a group of three. Its neighbours change the outer digits.
  for (std::size_t shift = 0; shift < 3; ++shift) {
    const std::string digits = to_base64(std::string(shift, ' ') + value);
    encodings[fmt::format("base64-{}", shift)] =
        digits.substr(0, (shift + value.size()) * 4 / 3).substr(((shift * 4) + 2) / 3);
  }
  return encodings;
}

template <class Visit>
void for_each_place(std::string_view text, std::string_view part, const Visit& visit) {
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) visit(at);
}

void find_parts(std::string_view text, const std::string& name, std::string_view value,
                std::vector<Occurrence>& found) {
  if (value.size() <= shortest_part_at_a_cut) return;
  for_each_place(text, value.substr(0, shortest_part_at_a_cut), [&](std::size_t at) {
    const auto size = static_cast<std::size_t>(std::ranges::mismatch(value, text.substr(at)).in1 - value.begin());
    const auto follows = [&](std::string_view cut) { return text.substr(at + size).starts_with(cut); };
    if (size < value.size() && (size >= shortest_part_elsewhere || std::ranges::any_of(cuts_after, follows)))
      found.push_back({at, size, mask_of_part(name, 0, size)});
  });
  for_each_place(text, value.substr(value.size() - shortest_part_at_a_cut), [&](std::size_t at) {
    const std::string_view head = text.substr(0, at + shortest_part_at_a_cut);
    const auto size = static_cast<std::size_t>(
        std::mismatch(value.rbegin(), value.rend(), head.rbegin(), head.rend()).first - value.rbegin());
    const auto precedes = [&](std::string_view cut) { return head.substr(0, head.size() - size).ends_with(cut); };
    if (size < value.size() && (size >= shortest_part_elsewhere || std::ranges::any_of(cuts_before, precedes)))
      found.push_back({head.size() - size, size, mask_of_part(name, value.size() - size, value.size())});
  });
}

/// Base64 is often broken into lines, whose ends may in turn be escaped.
void find_wrapped(std::string_view text, std::string_view digits, const std::string& mask,
                  std::vector<Occurrence>& found) {
  for_each_place(text, digits.substr(0, 1), [&](std::size_t start) {
    std::size_t at = start;
    for (const char digit : digits) {
      while (at < text.size() && (text[at] == '\n' || text[at] == '\r' || text[at] == '\\'))
        at += text[at] == '\\' ? 2 : 1;
      if (at >= text.size() || text[at] != digit) return;
      ++at;
    }
    found.push_back({start, at - start, mask});
  });
}

std::string with_parts_revealed(std::string text, const std::string& name, const std::string& value) {
  const std::string opening = fmt::format("***{}[", name);
  for (std::size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at + 1)) {
    std::size_t from = 0;
    std::size_t to = 0;
    const char* end = text.data() + text.size();
    const char* colon = std::from_chars(text.data() + at + opening.size(), end, from).ptr;
    if (colon != end) std::from_chars(colon + 1, end, to);
    const std::string mask = mask_of_part(name, from, to);
    if (from < to && to <= value.size() && text.compare(at, mask.size(), mask) == 0)
      text.replace(at, mask.size(), value, from, to - from);
  }
  return text;
}

}  // namespace

SecretMask::SecretMask(StringMap secrets) : secrets_(std::move(secrets)) {
  std::erase_if(secrets_, [](const auto& secret) { return secret.second.empty(); });
  for (const auto& [name, value] : secrets_) {
    forms_.push_back({value, fmt::format("***{}***", name)});
    std::vector<Form> others;
    for (const std::string& line : split(value, '\n')) {
      const std::string part(trim(line));
      others.push_back({part, mask_of_part(name, value.find(part), value.find(part) + part.size())});
    }
    for (const auto& [kind, text] : encodings_of(value))
      others.push_back({text, fmt::format("***{}:{}***", name, kind)});
    others.push_back({as_utf16(value), as_utf16(fmt::format("***{}***", name))});
    for (Form& form : others) {
      const bool tells = form.text.size() >= std::min(shortest_form, trim(value).size()) && !form.text.empty();
      if (tells && std::ranges::count(forms_, form.text, &Form::text) == 0) forms_.push_back(std::move(form));
    }
  }
}

std::string SecretMask::hide(std::string text) const {
  std::vector<Occurrence> found;
  for (const Form& form : forms_) {
    if (contains(form.mask, ":base64-")) {
      find_wrapped(text, form.text, form.mask, found);
    } else {
      for_each_place(text, form.text, [&](std::size_t at) { found.push_back({at, form.text.size(), form.mask}); });
    }
  }
  for (const auto& [name, value] : secrets_) find_parts(text, name, value, found);
  if (found.empty()) return text;

  // In one pass, since a mask may itself hold a value. Of two at one place the longer wins.
  std::ranges::stable_sort(found, [](const Occurrence& left, const Occurrence& right) {
    return left.at != right.at ? left.at < right.at : left.size > right.size;
  });
  std::string masked;
  std::size_t done = 0;
  for (const Occurrence& occurrence : found) {
    if (occurrence.at < done) continue;
    masked.append(text, done, occurrence.at - done).append(occurrence.mask);
    done = occurrence.at + occurrence.size;
  }
  return masked.append(text, done);
}

std::string SecretMask::reveal(std::string text) const {
  if (!contains(text, "***")) return text;
  for (const Form& form : forms_) text = replace_all(std::move(text), form.mask, form.text);
  for (const auto& [name, value] : secrets_) text = with_parts_revealed(std::move(text), name, value);
  return text;
}

bool SecretMask::is_in(const fs::path& file) const {
  // Either end tells of one that was cut short or broken into lines.
  std::set<std::string_view> ends;
  for (const Form& form : forms_) {
    const std::string_view text = form.text;
    const std::size_t size = std::min(text.size(), shortest_part_at_a_cut);
    ends.insert({text.substr(0, size), text.substr(text.size() - size)});
  }
  if (std::ranges::none_of(ends, [&](std::string_view end) { return platform::file_holds(file, end); })) return false;
  const std::string text = read_file(file);
  return hide(text) != text;
}

}  // namespace muster
