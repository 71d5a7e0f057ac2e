#pragma once

#include <functional>

#include "model/library_metrics.h"
#include "model/query.h"

namespace SQLite {
class Statement;
}

namespace rayscope {

class Reader;

// The series from which the rows of one dataset, application or run are made. Those that have
// changed lately come with their latest samples.
std::vector<RecordedSeries> series_of_subject(Reader& reader, Library library,
                                              const std::string& subject, std::int64_t now_ms);

// Visits at most `limit` series, each with its samples after `from_ms` and the one before them.
void scan_series(Reader& reader, const Selection& selection, std::int64_t limit,
                 std::int64_t from_ms, const std::function<void(const RecordedSeries&)>& visit);

// Reads a statement whose first columns are these.
inline constexpr std::string_view kSampleColumns =
    "time_ms, value, increase, span_ms, sum_increase, bucket_increases";
MetricSample sample_in(const SQLite::Statement& row);

}  // namespace rayscope
