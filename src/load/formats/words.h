#pragma once

// How a TOML load test spells the model's choices. Each list is in the order of its enum.

#include <string_view>

#include "model/load/plan.h"

namespace muster::load {

const Strings& words_for(ValueSource);
const Strings& words_for(Comparison);
const Strings& words_for(RowOrder);
const Strings& words_for(Mix);
const Strings& words_for(Connections);
const Strings& words_for(HttpVersion);

template <class Choice>
std::string_view name_of(Choice choice) {
  return words_for(choice).at(static_cast<std::size_t>(choice));
}

/// Throws InputError.
std::size_t position_of(const std::string& word, const Strings& words);

template <class Choice>
Choice choice_named(const std::string& word) {
  return static_cast<Choice>(position_of(word, words_for(Choice{})));
}

bool reads_body(ValueSource source);

}  // namespace muster::load
