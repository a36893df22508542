// The parsers of single words: requirements, attributes, tokens, addresses, durations and escapes.
// Sources: model/plan/attributes protocol/token net/http

#include "base/time.h"
#include "fuzz.h"
#include "model/plan/attributes.h"
#include "net/http.h"
#include "protocol/token.h"

void muster::fuzz(std::string_view input) {
  const std::string_view word = take_part(input, '\n');
  unless_refused([&] {
    const Requirement requirement(word);
    Attributes attributes;
    add_attribute(attributes, input);
    requirement.met_by(attributes);
    require(remove_attribute(attributes, input.substr(0, input.find('='))) && attributes.empty());
  });
  unless_refused([&] {
    const Token token = Token::parse(word);
    require(token.text() == trim(word));
  });
  unless_refused([&] {
    const net::Address address = net::Address::parse(word, 1);
    require(net::Address::parse(address.text(), 2).port == address.port);
  });
  unless_refused([&] { format_duration(parse_duration(word)); });
  require(percent_decode(percent_encode(word)) == word);
  require(valid_utf8(printable(percent_decode(word))) == printable(percent_decode(word)));
}
