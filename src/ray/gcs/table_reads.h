#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "model/resource.h"
#include "ray/decode_context.h"
#include "ray/gcs/gcs_client.h"

// Reads the GCS's tables, and converts their entries to rows.
namespace rayscope {

// An actor, worker, placement group or node, still serialised.
struct TableEntry {
  std::string_view id;  // raw bytes, not hex
  std::string_view bytes;
  std::uint64_t created = 0;  // only for ordering; the largest number if it has not started
};

struct TableEntries {
  std::vector<TableEntry> entries;
  Clock::duration gcs_time{};                // how long the GCS took to answer
  std::unique_ptr<const std::string> reply;  // owns the bytes that the entries point into
};

// An empty `id` reads the whole table, which is the only way to read nodes. Any other must be the
// bytes of a whole id, because the GCS aborts on one of the wrong length.
Result<TableEntries> read_entries(const GcsClient& gcs, Resource resource, std::string_view id,
                                  Deadline deadline);
Result<Row> decode_entry(Resource resource, const TableEntry& entry, const DecodeContext& decoding);
std::vector<NodeInfo> decode_nodes(std::span<const TableEntry> entries);

struct TableRead {
  std::vector<Row> rows;
  Clock::duration gcs_time{};
};

class DriverEnds;

// Without `ends`, every driver that was started directly and has ended reads SUCCEEDED.
Result<TableRead> read_jobs(const GcsClient& gcs, const DecodeContext& decoding,
                            std::vector<Row>& drivers, Deadline deadline,
                            DriverEnds* ends = nullptr);

}  // namespace rayscope
