#include "store/tables/event_table.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>

#include "base/log.h"
#include "protocol/codec.h"

namespace muster::event_table {
namespace {

constexpr int most_batches_in_a_page = 4096;
constexpr std::size_t bytes_repacked_at_once = std::size_t{1} << 20;
constexpr int compression_level = 1;
constexpr std::size_t fewest_bytes_compressed = 256;
constexpr std::size_t message_bytes_always_kept = 1000;
constexpr std::string_view removal_notice = "[removed by the retention setting output_size]\n";

/// Calls `visit` with the message and the output of each event that has them.
template <class Batch, class Visit>
void for_each_output(Batch& batch, Visit visit) {
  for (auto& event : batch.events) {
    if (auto* ended = std::get_if<AttemptEnded>(&event)) {
      visit(ended->attempt.message, ended->attempt.output);
      for (auto& one : ended->attempt.cases) visit(one.message, one.output);
    }
    if (auto* problem = std::get_if<Problem>(&event)) visit(problem->message, problem->output);
  }
}

std::size_t removable_bytes(const EventBatch& batch) {
  std::size_t bytes = 0;
  for_each_output(batch, [&](const std::string& message, const std::string& output) {
    bytes += output.size() + message.size() - std::min(message.size(), message_bytes_always_kept);
  });
  return bytes;
}

void remove_output(std::string& message, std::string& output) {
  if (output.empty() && message.size() <= message_bytes_always_kept) return;
  message.resize(std::min(message.size(), message_bytes_always_kept));
  output = removal_notice;
}

Row compressed(std::string encoded, std::size_t output_bytes) {
  const std::size_t full_size = encoded.size();
  if (full_size < fewest_bytes_compressed) return {std::move(encoded), 0, output_bytes};
  std::string bytes(ZSTD_compressBound(full_size), '\0');
  const std::size_t size = ZSTD_compress(bytes.data(), bytes.size(), encoded.data(), full_size, compression_level);
  if (ZSTD_isError(size) != 0) throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size));
  bytes.resize(size);
  return {std::move(bytes), full_size, std::min(output_bytes, size)};
}

std::string decompressed(std::string bytes, std::size_t full_size) {
  if (full_size == 0) return bytes;
  if (ZSTD_getFrameContentSize(bytes.data(), bytes.size()) == full_size) {
    std::string encoded(full_size, '\0');
    if (ZSTD_decompress(encoded.data(), full_size, bytes.data(), bytes.size()) == full_size) return encoded;
  }
  throw InputError("the run's stored events are damaged", "restore the store from a backup");
}

Row repacked(std::string encoded, bool without_output) {
  auto batch = decode<EventBatch>(encoded);
  const std::size_t output_bytes = removable_bytes(batch);
  if (!without_output || output_bytes == 0) return compressed(std::move(encoded), output_bytes);
  for_each_output(batch, remove_output);
  return compressed(encode(batch), 0);
}

}  // namespace

void append(Database& database, RunId run, const EventBatch& batch) {
  const Row row = compressed(encode(batch), removable_bytes(batch));
  database.run("INSERT INTO events SELECT id, batches, ?, ? FROM runs WHERE id = ?", Blob{row.bytes}, row.full_size,
               run);
  database.run("UPDATE runs SET batches = batches + 1, output_bytes = output_bytes + ? WHERE id = ?", row.output_bytes,
               run);
}

Strings read(Database& database, RunId run, std::uint64_t first, std::size_t enough_bytes) {
  // PostgreSQL sends all that a query selects, so the sizes come first.
  std::uint64_t end = first;
  std::size_t bytes = 0;
  for (Database::Rows row = database.query("SELECT length(batch), full_size FROM events WHERE run = ?1 AND "
                                           "position >= ?2 AND position < ?2 + ?3 ORDER BY position",
                                           run, first, most_batches_in_a_page);
       bytes < enough_bytes && row.next(); ++end) {
    bytes += static_cast<std::size_t>(std::max(row.integer(0), row.integer(1)));
  }
  Strings batches;
  if (end == first) return batches;
  for (Database::Rows row = database.query(
           "SELECT batch, full_size FROM events WHERE run = ? AND position >= ? AND position < ? ORDER BY position",
           run, first, end);
       row.next();) {
    batches.push_back(decompressed(row.text(0), static_cast<std::size_t>(row.integer(1))));
  }
  return batches;
}

std::optional<Repacked> repack_next_page(Database& database) {
  Repacked page;
  std::uint64_t batches = 0;
  if (Database::Rows row = database.query("SELECT id, repack_from, output_expired, batches FROM runs WHERE "
                                          "repack_from IS NOT NULL AND exit_code IS NOT NULL ORDER BY id LIMIT 1");
      row.next()) {
    page = {row.integer(0), static_cast<std::uint64_t>(row.integer(1)), row.integer(2) != 0};
    batches = static_cast<std::uint64_t>(row.integer(3));
  } else {
    return std::nullopt;
  }
  try {
    for (std::string& encoded : read(database, page.run, page.first, bytes_repacked_at_once))
      page.rows.push_back(repacked(std::move(encoded), page.output_expired));
  } catch (const InputError& damage) {
    log_warning(fmt::format("the output of run {} is left as it is: {}", page.run, damage.what()));
    page.rows.clear();
  }
  page.is_last = page.rows.empty() || page.first + page.rows.size() >= batches;
  return page;
}

void save(Database& database, const Repacked& page) {
  std::size_t output_bytes = 0;
  for (const Row& row : page.rows) output_bytes += row.output_bytes;
  Database::Transaction transaction(database);
  if (database.run("UPDATE runs SET repack_from = CASE WHEN ?1 = 0 THEN repack_from + ?2 END, "
                   "output_bytes = CASE WHEN repack_from = 0 THEN 0 ELSE output_bytes END + ?3 "
                   "WHERE id = ?4 AND repack_from = ?5 AND output_expired = ?6",
                   page.is_last, page.rows.size(), output_bytes, page.run, page.first, page.output_expired) == 0) {
    return;
  }
  std::uint64_t position = page.first;
  for (const Row& row : page.rows) {
    database.run("UPDATE events SET batch = ?, full_size = ? WHERE run = ? AND position = ?", Blob{row.bytes},
                 row.full_size, page.run, position++);
  }
  transaction.commit();
}

}  // namespace muster::event_table
