#pragma once

#include "store/store.h"

namespace rayscope {

// The size of the database, with what is still in its write-ahead log.
std::int64_t database_bytes(Connection& connection);

// Takes one bounded step towards a database of `max_bytes`. Returns false if nothing more may be
// deleted. docs/history.md gives the order of deletion.
bool shrink_database(Connection& connection, TaskWriter& tasks, std::int64_t max_bytes);

// Deletes the oldest cluster events beyond `keep`, and returns how many.
std::int64_t trim_events(Connection& connection, std::int64_t keep);

// Deletes from a recording what ended before this Unix time.
Status retire_older_than(Store& store, std::int64_t oldest_ms);

// Bounds the time series of a store that is not a recording.
Status drop_old_samples(Store& store);

}  // namespace rayscope
