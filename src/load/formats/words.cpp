#include "load/formats/words.h"

#include <algorithm>

#include "base/error.h"

namespace muster::load {

const Strings& words_for(ValueSource /*kind*/) {
  static const Strings words{"after",    "regex",      "header",       "json",    "tag",   "field",         "text_of",
                             "selected", "count_tags", "variable",     "cookie",  "body",  "hidden_fields", "url",
                             "status",   "time_ms",    "page_time_ms", "outcome", "chance"};
  return words;
}

const Strings& words_for(Comparison /*kind*/) {
  static const Strings words{"exists", "equals",  "contains", "matches", "number",
                             "below",  "at_most", "above",    "at_least"};
  return words;
}

const Strings& words_for(RowOrder /*kind*/) {
  static const Strings words{"sequential", "random", "unique", "fixed"};
  return words;
}

const Strings& words_for(Mix /*kind*/) {
  static const Strings words{"iterations", "users", "pace", "sequence"};
  return words;
}

const Strings& words_for(Connections /*kind*/) {
  static const Strings words{"per_user", "per_iteration", "pooled"};
  return words;
}

const Strings& words_for(HttpVersion /*kind*/) {
  static const Strings words{"1.1", "2", "auto"};
  return words;
}

std::size_t position_of(const std::string& word, const Strings& words) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) throw InputError("\"" + word + "\" is not a choice here", suggestion(word, words));
  return found - words.begin();
}

bool reads_body(ValueSource source) {
  return source <= ValueSource::hidden_fields && source != ValueSource::header && source != ValueSource::variable &&
         source != ValueSource::cookie;
}

}  // namespace muster::load
