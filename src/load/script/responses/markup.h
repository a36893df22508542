#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "model/load/plan.h"

namespace muster::load {

/// A page as Visual Studio's rules see it: tags wherever they stand, even in a script, with no entity decoded.
class Markup {
 public:
  struct Tag {
    std::string name;  ///< In lower case, as are those of its attributes.
    bool closes = false;
    StringMap attributes;
    std::size_t begin = 0;
    std::size_t end = 0;

    std::optional<std::string> attribute(const std::string& key) const;
  };

  /// `page` must outlive it.
  explicit Markup(std::string_view page);

  const std::vector<Tag>& tags() const { return tags_; }
  std::string inner_text(const Tag& tag, const Probe& probe) const;

 private:
  std::string_view page_;
  std::vector<Tag> tags_;
};

/// The hidden fields of an ASP.NET partial update, whose entries are LENGTH|TYPE|NAME|CONTENT|.
StringMap hidden_fields_of_update(std::string_view body);

}  // namespace muster::load
