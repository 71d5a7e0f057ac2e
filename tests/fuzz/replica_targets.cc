// Targets for the segments of an archived run, which anyone who can write to the archive may forge.

#include "archive/replica/segment_name.h"
#include "base/compression.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "store/connection.h"
#include "store/replica/segment_replay.h"
#include "store/replica/segment_writer.h"

namespace rayscope::fuzz {
namespace {

std::string all_records_of(Connection& connection) {
  SegmentWriter writer(connection);
  writer.add_schema();
  SweepPosition position;
  writer.add_sweep(position, SIZE_MAX / 2);
  return *decompress_checked(writer.finish().front());
}

void segment_records(std::string_view input) {
  Connection copy("", true);
  if (!SegmentReplay(copy).apply_records(input)) return;
  require(copy.number("SELECT count(*) FROM sqlite_schema WHERE type NOT IN ('table', 'index') OR "
                      "rootpage = 0") == 0,
          "a segment makes only plain tables and indexes");
  require(copy.number("SELECT count(*) FROM pragma_database_list WHERE file != ''") == 0,
          "a segment opens no file");
}

std::string records_seed() {
  Connection source("", true);
  source.execute(
      "PRAGMA user_version = 2;"
      "CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT, x, y); CREATE INDEX i ON a (x);"
      "CREATE TABLE b (k TEXT, n INTEGER, v, PRIMARY KEY (k, n)) WITHOUT ROWID;"
      "INSERT INTO a VALUES (1, 'text', x'00ff'), (300, -1, 1.5); INSERT INTO b VALUES ('', 0, "
      "NULL)");
  return all_records_of(source);
}

// The input has a name in each line.
void segment_names(std::string_view input) {
  std::vector<StoredSegment> segments;
  for (const std::string_view line : split(input, '\n')) {
    if (const auto name = SegmentName::parse(line)) segments.push_back({*name});
  }
  const std::vector<StoredSegment> chain = latest_chain(segments);
  if (chain.empty()) return;
  std::int64_t next = chain.back().name.chain_start;
  for (const StoredSegment& segment : chain)
    require(std::exchange(next, segment.name.last + 1) == segment.name.first, "a chain has no gap");
  require(chain.back().name.kind != SegmentName::Kind::Part, "a chain ends with a commit");
}

}  // namespace

std::vector<Target> replica_targets() {
  return {{"segment_records", segment_records, {records_seed()}},
          {"segment_names",
           segment_names,
           {"1-1-0.part\n2-2-1.commit\n3-3-1.commit\n3-5-1.commit\n6-6-6.end"}}};
}

}  // namespace rayscope::fuzz
