#include "runners/command/file_search.h"

#include <algorithm>
#include <iterator>

#include "base/file.h"
#include "files/glob.h"

namespace muster {
namespace {

bool is_one_of(const std::string& word, std::string_view words) { return contains(words, " " + word + " "); }

bool matches_any_pattern(const Strings& patterns, const std::string& path) {
  return std::ranges::any_of(patterns, [&](std::string pattern) {
    // A class of characters, as in "*.[ch]", is taken for any character.
    for (std::size_t open = 0; (open = pattern.find('[')) != std::string::npos;)
      pattern.replace(open, std::min(pattern.find(']', open), pattern.size()) - open + 1, "?");
    return std::ranges::any_of(expand_braces(pattern), [&](const std::string& one) {
      return name_matches(one, contains(one, "/") ? path : fs::path(path).filename().string());
    });
  });
}

FileSearch read_grep(const Strings& words) {
  FileSearch search;
  bool has_pattern = false;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string& word = words[at];
    const std::string option = word.substr(0, word.find('='));
    const bool is_short = word.starts_with('-') && !word.starts_with("--");
    const auto value = [&] {
      return option != word ? word.substr(option.size() + 1) : words[std::min(++at, words.size() - 1)];
    };
    if (option == "--include") {
      search.included.push_back(value());
    } else if (option == "--exclude" || option == "--exclude-dir") {
      const std::string pattern = value();
      search.excluded.push_back(pattern.substr(0, pattern.find_last_not_of('/') + 1));
    } else if (option == "--regexp" || option == "--file") {
      has_pattern = true;
      value();
    } else if (is_short) {
      const std::size_t valued = word.find_first_of("efmABC");
      if (word.find_first_of("rR") < valued) search.depth = FileSearch::any_depth;
      has_pattern |= valued != std::string::npos && (word[valued] == 'e' || word[valued] == 'f');
      if (valued == word.size() - 1) ++at;
    } else if (word.ends_with("-recursive") && word.starts_with("--")) {
      search.depth = FileSearch::any_depth;
    } else if (!word.starts_with("--")) {
      search.places.push_back(word);
    }
  }
  if (!has_pattern && !search.places.empty()) search.places.erase(search.places.begin());
  if (search.places.empty() && search.depth > 0) search.places = {"."};
  return search;
}

FileSearch read_find(const Strings& words) {
  // That clears up, and it does not matter what there was.
  if (std::ranges::count(words, "-delete") > 0 || std::ranges::count(words, "rm") > 0) return {};
  FileSearch search{.depth = FileSearch::any_depth};
  std::size_t at = 1;
  while (at < words.size() && is_one_of(words[at], " -H -L -P ")) ++at;
  while (at < words.size() && !words[at].starts_with('-') && !is_one_of(words[at], " ! ( "))
    search.places.push_back(words[at++]);
  if (search.places.empty()) search.places = {"."};
  for (; at + 1 < words.size(); ++at) {
    if (is_one_of(words[at], " -name -iname -path -ipath ")) {
      const bool is_pruned = std::count(words.begin() + static_cast<std::ptrdiff_t>(at), words.end(), "-prune") > 0;
      (is_pruned || is_one_of(words[at - 1], " ! -not ") ? search.excluded : search.included).push_back(words[at + 1]);
    } else if (is_one_of(words[at], " -type -xtype ") && words[at + 1] == "l") {
      const auto widens = [](const std::string& word) { return is_one_of(word, " -o -or , ( "); };
      search.only_links = !is_one_of(words[at - 1], " ! -not ") && std::ranges::none_of(words, widens);
    } else if (words[at] == "-maxdepth") {
      search.depth = static_cast<std::size_t>(std::clamp(parse_number(words[at + 1]).value_or(0), 0.0, 1000.0));
    }
  }
  return search;
}

FileSearch read_probe(const Strings& words) {
  FileSearch search{.is_probe = true};
  for (std::size_t at = 1; at + 1 < words.size(); ++at) {
    if (is_one_of(words[at], " -e -f -d -s -r -x ")) search.places.push_back(words[at + 1]);
  }
  return search;
}

}  // namespace

bool FileSearch::includes(const std::string& path) const {
  return included.empty() || matches_any_pattern(included, path);
}

bool FileSearch::excludes(const std::string& path) const { return matches_any_pattern(excluded, path); }

FileSearch file_search_in(const Strings& words) {
  const std::string program = fs::path(words.at(0)).filename().string();
  if (is_one_of(program, " grep egrep fgrep zgrep ")) return read_grep(words);
  if (program == "find") return read_find(words);
  if (is_one_of(program, " test [ [[ ")) return read_probe(words);
  FileSearch search;
  if (is_one_of(program, " cat ls head tail wc diff cmp ")) {
    std::copy_if(words.begin() + 1, words.end(), std::back_inserter(search.places),
                 [](const std::string& word) { return !word.starts_with('-'); });
  } else if (program == "for" && words.size() > 3) {
    // Its plain words need not be files.
    std::copy_if(words.begin() + 3, words.end(), std::back_inserter(search.places),
                 [](const std::string& word) { return has_wildcard(word); });
  }
  return search;
}

}  // namespace muster
