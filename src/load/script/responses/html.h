#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace muster::load {

/// The tags of a page, in order. Names are in lower case, and entities are decoded.
class Html {
 public:
  struct Tag {
    std::string name;
    StringMap attributes;
    std::size_t text_begin = 0;
    std::size_t text_end = 0;
    std::size_t end = 0;  ///< The position of the first tag that is not inside it.

    std::optional<std::string> attribute(const std::string& key) const;
  };

  explicit Html(std::string_view page);

  const std::vector<Tag>& tags() const { return tags_; }

  /// Without inner tags, and with each run of white space as one space.
  std::string text_of(const Tag& tag) const;
  const Tag* selected_option(const Tag& select) const;

  /// What a browser would send for an input, a text area or a list.
  std::optional<std::string> value_of_field(const Tag& tag) const;

  /// The URLs of the images, scripts and style sheets that a browser would fetch, each once. Visual Studio leaves out
  /// icons and frames.
  Strings dependents(std::string base_url, bool visual_studio) const;

 private:
  struct Reader;

  std::vector<Tag> tags_;
  std::string text_;
};

std::string decode_entities(std::string_view text);

/// Trimmed, and with each run of white space as one space.
std::string collapse_spaces(std::string_view spaced);

}  // namespace muster::load
