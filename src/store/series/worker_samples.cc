#include "store/series/worker_samples.h"

#include <SQLiteCpp/Column.h>

#include "store/connection.h"

namespace rayscope {

void scan_worker_samples(Reader& reader, std::int64_t from_ms, std::int64_t to_ms,
                         const std::function<void(const WorkerSample&)>& visit) {
  SQLite::Statement rows(
      reader.connection().database(),
      "SELECT worker_id, time_ms, sum(s.cpu_percent), total(memory_kib) * 1024, "
      "total(gpu_memory_mib) * 1048576, sum(s.gpu_percent) FROM process_series s "
      "JOIN process_rows ON seq = process WHERE time_ms BETWEEN ? AND ? AND worker_id IS NOT NULL "
      "GROUP BY 1, 2 HAVING count(s.cpu_percent) > 0 ORDER BY 1, 2");
  SQLite::bind(rows, from_ms, to_ms);
  while (rows.executeStep()) {
    visit({.worker_id = rows.getColumn(0).getString(),
           .time_ms = rows.getColumn(1).getInt64(),
           .cpu_percent = rows.getColumn(2).getDouble(),
           .memory = rows.getColumn(3).getDouble(),
           .gpu_percent = number_in(read_value(rows, 5)),
           .gpu_memory = rows.getColumn(4).getDouble()});
  }
}

}  // namespace rayscope
