#include "store/postgresql/values.h"

#include <bit>
#include <boost/endian/conversion.hpp>
#include <boost/nowide/utf/utf.hpp>
#include <cctype>
#include <iterator>

#include "base/overloaded.h"

namespace muster {
namespace {

// From the server's catalogue, where they never change.
constexpr Oid inferred_type = 0;
constexpr Oid bool_type = 16;
constexpr Oid bytea_type = 17;
constexpr Oid int8_type = 20;
constexpr Oid int4_type = 23;
constexpr Oid text_type = 25;
constexpr Oid float8_type = 701;

constexpr std::size_t most_value_bytes = (std::size_t{1} << 30) - 1;

// A name may hold any bytes, while PostgreSQL's text is UTF-8 without NUL. Each other byte is stored as one of 256
// characters for private use, and so are the bytes of those characters themselves.
using Utf8 = boost::nowide::utf::utf_traits<char>;
constexpr boost::nowide::utf::code_point first_stand_in = 0x10FE00;

bool is_stand_in(boost::nowide::utf::code_point point) {
  return point >= first_stand_in && point <= first_stand_in + 255;
}

std::string escape_text(std::string_view bytes) {
  std::string text;
  for (auto next = bytes.begin(); next != bytes.end();) {
    const auto start = next;
    const auto point = Utf8::decode(next, bytes.end());
    if (point != 0 && boost::nowide::utf::is_valid_codepoint(point) && !is_stand_in(point)) {
      text.append(start, next);
    } else {
      Utf8::encode(first_stand_in + static_cast<unsigned char>(*start), std::back_inserter(text));
      next = start + 1;
    }
  }
  return text;
}

std::string unescape_text(std::string_view text) {
  std::string bytes;
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    if (const auto point = Utf8::decode(next, text.end()); is_stand_in(point)) {
      bytes += static_cast<char>(point - first_stand_in);
    } else {
      bytes.append(start, next);
    }
  }
  return bytes;
}

std::string big_endian(std::int64_t number) {
  std::string bytes(sizeof number, '\0');
  boost::endian::store_big_s64(reinterpret_cast<unsigned char*>(bytes.data()), number);
  return bytes;
}

}  // namespace

std::string with_numbered_parameters(std::string_view sql) {
  std::string numbered;
  bool quoted = false;
  int unnumbered = 0;
  for (std::size_t at = 0; at < sql.size(); ++at) {
    quoted ^= sql[at] == '\'';
    const bool is_parameter = sql[at] == '?' && !quoted;
    numbered += is_parameter ? '$' : sql[at];
    if (is_parameter && (at + 1 == sql.size() || std::isdigit(static_cast<unsigned char>(sql[at + 1])) == 0))
      numbered += std::to_string(++unnumbered);
  }
  return numbered;
}

Parameters::Parameters(std::span<const SqlValue> values) : formats(values.size(), binary_format) {
  const auto add = [this](Oid type, std::string_view bytes) {
    if (bytes.size() > most_value_bytes) throw Error("a value is over PostgreSQL's limit of 1 GiB");
    const char* start = bytes.empty() ? "" : bytes.data();
    types.push_back(type);
    starts.push_back(type == inferred_type ? nullptr : start);
    lengths.push_back(static_cast<int>(bytes.size()));
  };
  for (const SqlValue& value : values) {
    std::visit(Overloaded{[&](std::monostate) { add(inferred_type, {}); },
                          [&](std::int64_t number) { add(int8_type, encoded.emplace_back(big_endian(number))); },
                          [&](double number) {
                            add(float8_type, encoded.emplace_back(big_endian(std::bit_cast<std::int64_t>(number))));
                          },
                          [&](std::string_view text) { add(text_type, encoded.emplace_back(escape_text(text))); },
                          [&](Blob blob) { add(bytea_type, blob.bytes); }},
               value);
  }
}

SqlValue value_in(const PGresult* result, int row, int column, std::deque<std::string>& decoded) {
  if (pq().getisnull(result, row, column) != 0) return {};
  const std::string_view bytes(pq().getvalue(result, row, column),
                               static_cast<std::size_t>(pq().getlength(result, row, column)));
  const auto* number = reinterpret_cast<const unsigned char*>(bytes.data());
  switch (const Oid type = pq().ftype(result, column)) {
    case bool_type:
      return std::int64_t{*number};
    case int4_type:
      return std::int64_t{boost::endian::load_big_s32(number)};
    case int8_type:
      return std::int64_t{boost::endian::load_big_s64(number)};
    case float8_type:
      return std::bit_cast<double>(boost::endian::load_big_s64(number));
    case bytea_type:
      return Blob{bytes};
    case text_type:
      return std::string_view(decoded.emplace_back(unescape_text(bytes)));
    default:
      throw Error("a column has a type that Muster cannot read: " + std::to_string(type));
  }
}

}  // namespace muster
