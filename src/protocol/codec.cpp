#include "protocol/codec.h"

#include <boost/pfr/core.hpp>
#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <type_traits>

#include "base/error.h"
#include "model/script_order.h"
#include "protocol/content.h"
#include "protocol/load_job.h"
#include "protocol/wire.h"

namespace muster {
namespace {

using protozero::pbf_reader;
using protozero::pbf_tag_type;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class Key, class Value>
struct MapEntry {
  Key key;
  Value value;
};

// Two bytes can stand for an empty struct of hundreds.
constexpr std::size_t most_decoded_bytes = std::size_t{1} << 30;
thread_local std::size_t decoded_bytes = 0;

// Some structs hold others of their own kind, and whatever walks them recurses.
constexpr int deepest_message = 200;
thread_local int message_depth = 0;

[[noreturn]] void malformed() { throw InputError("malformed message"); }

template <class T>
void write_members(const std::string& bytes, pbf_writer& writer, const T& value);

template <class T>
void write_field(const std::string& bytes, pbf_writer& writer, pbf_tag_type tag, const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    writer.add_double(tag, value);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    writer.add_uint64(tag, static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    writer.add_bytes(tag, value);
  } else if constexpr (is_a<T, std::vector>) {
    for (const auto& item : value) write_field(bytes, writer, tag, item);
  } else if constexpr (is_a<T, std::map>) {
    for (const auto& [key, mapped] : value) {
      write_field(bytes, writer, tag, MapEntry<typename T::key_type, typename T::mapped_type>{key, mapped});
    }
  } else if constexpr (is_a<T, std::optional> || is_a<T, std::shared_ptr>) {
    if (value) write_field(bytes, writer, tag, *value);
  } else {
    const std::size_t size_before = bytes.size();
    if constexpr (!std::is_empty_v<T>) {
      pbf_writer nested(writer, tag);
      write_members(bytes, nested, value);
    }
    // protozero drops a nested message that turns out to be empty.
    if (bytes.size() == size_before) writer.add_bytes(tag, "");
  }
}

template <class T>
void write_members(const std::string& bytes, pbf_writer& writer, const T& value) {
  if constexpr (is_a<T, std::variant>) {
    const auto tag = static_cast<pbf_tag_type>(value.index() + 1);
    std::visit([&](const auto& alternative) { write_field(bytes, writer, tag, alternative); }, value);
  } else {
    boost::pfr::for_each_field(value, [&](const auto& member, std::size_t index) {
      if constexpr (std::is_same_v<decltype(member), const std::string&>) {
        if (member.empty()) return;
      }
      write_field(bytes, writer, static_cast<pbf_tag_type>(index + 1), member);
    });
  }
}

template <class T>
void read_members(pbf_reader reader, T& value);

pbf_reader& expect(pbf_reader& reader, pbf_wire_type type) {
  if (reader.wire_type() != type) malformed();
  return reader;
}

template <class T>
void read_field(pbf_reader& reader, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    value = expect(reader, pbf_wire_type::fixed64).get_double();
    if (!std::isfinite(value)) malformed();
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    const std::uint64_t number = expect(reader, pbf_wire_type::varint).get_uint64();
    if (std::is_same_v<T, Outcome> && number >= outcome_names.size()) malformed();
    value = static_cast<T>(number);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = expect(reader, pbf_wire_type::length_delimited).get_bytes();
  } else if constexpr (is_a<T, std::vector>) {
    decoded_bytes += sizeof(typename T::value_type);
    if (decoded_bytes > most_decoded_bytes) throw InputError("a message is over the limit of 1 GiB once decoded");
    read_field(reader, value.emplace_back());
  } else if constexpr (is_a<T, std::map>) {
    MapEntry<typename T::key_type, typename T::mapped_type> entry;
    read_field(reader, entry);
    value.emplace(std::move(entry.key), std::move(entry.value));
  } else if constexpr (is_a<T, std::optional>) {
    read_field(reader, value.emplace());
  } else if constexpr (is_a<T, std::shared_ptr>) {
    value = std::make_shared<typename T::element_type>();
    read_field(reader, *value);
  } else {
    if (++message_depth > deepest_message) throw InputError("a message is over the limit of 200 levels of nesting");
    read_members(expect(reader, pbf_wire_type::length_delimited).get_message(), value);
    --message_depth;
  }
}

template <class T, std::size_t... Index>
bool read_alternative(pbf_reader& reader, T& value, std::index_sequence<Index...> /*all*/) {
  return ((reader.tag() == Index + 1 && (read_field(reader, value.template emplace<Index>()), true)) || ...);
}

template <class T, std::size_t... Index>
bool read_member(pbf_reader& reader, T& value, std::index_sequence<Index...> /*all*/) {
  return ((reader.tag() == Index + 1 && (read_field(reader, boost::pfr::get<Index>(value)), true)) || ...);
}

template <class T>
void read_members(pbf_reader reader, T& value) {
  if constexpr (is_a<T, std::variant>) {
    if (!reader.next() || !read_alternative(reader, value, std::make_index_sequence<std::variant_size_v<T>>())) {
      malformed();
    }
  } else if constexpr (!std::is_empty_v<T>) {
    while (reader.next()) {
      if (!read_member(reader, value, std::make_index_sequence<boost::pfr::tuple_size_v<T>>())) reader.skip();
    }
  }
}

}  // namespace

template <class Message>
std::string encode(const Message& message) {
  std::string bytes;
  pbf_writer writer(bytes);
  write_members(bytes, writer, message);
  return bytes;
}

template <class Message>
Message decode(std::string_view bytes) {
  Message message;
  decoded_bytes = 0;
  message_depth = 0;
  try {
    read_members(pbf_reader(bytes.data(), bytes.size()), message);
  } catch (const protozero::exception&) {
    malformed();
  }
  return message;
}

#define MUSTER_MESSAGE(Type)                \
  template std::string encode(const Type&); \
  template Type decode(std::string_view)

MUSTER_MESSAGE(AgentMessage);
MUSTER_MESSAGE(AgentRecord);
MUSTER_MESSAGE(Attempt);
MUSTER_MESSAGE(BlobQuery);
MUSTER_MESSAGE(CheckpointBatch);
MUSTER_MESSAGE(ControllerMessage);
MUSTER_MESSAGE(EventBatch);
MUSTER_MESSAGE(FileIndex);
MUSTER_MESSAGE(History);
MUSTER_MESSAGE(Manifest);
MUSTER_MESSAGE(Pack);
MUSTER_MESSAGE(Plan);
MUSTER_MESSAGE(ScriptOrder);
MUSTER_MESSAGE(RunPage);
MUSTER_MESSAGE(SubmitReply);
MUSTER_MESSAGE(SubmitRequest);
MUSTER_MESSAGE(load::News);
MUSTER_MESSAGE(load::WorkerControl);
MUSTER_MESSAGE(load::WorkerJob);

}  // namespace muster
