#pragma once

// Questions to the samples of processes and nodes. A figure that was not measured is null.

#include "store/query/reader.h"

namespace rayscope {

struct SampleTable {
  std::vector<std::string> columns;
  std::vector<Row> rows;
};

// The figures of the processes whose `column` has this id, added up, with their mean in each step
// of time that has samples. The processes must be on one node at a time, as only a node's
// processes are sampled together.
SampleTable process_series(Reader& reader, std::string_view column, const std::string& id,
                           std::int64_t from_ms, std::int64_t step_ms);

// These give the last samples up to `time_ms`, of what was alive then.

// The first `limit` processes, in descending order of the figure `sort`.
SampleTable processes_at(Reader& reader, std::int64_t time_ms, std::string_view sort,
                         std::int64_t limit);
// Nodes that had just died come first, and then the busiest.
SampleTable nodes_at(Reader& reader, std::int64_t time_ms);
// Ray's logical resources, added up over the nodes.
SampleTable resources_at(Reader& reader, std::int64_t time_ms);

}  // namespace rayscope
