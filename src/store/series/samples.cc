#include "store/series/samples.h"

#include "store/connection.h"

namespace rayscope {

Status sample_nodes(Store& store, std::span<const ResourceSample> resources) {
  const std::int64_t now = unix_ms();
  return store.change([&](Connection& connection, TaskWriter&) {
    for (const ResourceSample& sample : resources) {
      SQLite::Statement& add = connection.prepared(
          "INSERT INTO resource_series SELECT ?, seq, ?, ?, ? FROM node_rows WHERE node_id = ?");
      SQLite::bind(add, now, sample.resource, sample.used, sample.total, sample.node_id);
      add.exec();
    }
    connection.execute(fmt::format(
        "INSERT INTO node_series SELECT {}, n.seq, cpu_percent, memory_used, memory_total, "
        "disk_used, disk_free, store_used, spilled_bytes, gpu_percent, gpu_memory_used, "
        "gpu_memory_total "
        "FROM node_rows n JOIN probe_rows USING (node_id) LEFT JOIN vital_rows USING (node_id) "
        "LEFT JOIN usage_figure_rows USING (node_id) WHERE n.live AND status = 'OK'",
        now));
  });
}

Status sample_processes(Store& store, std::int64_t since_ms) {
  return store.change([&](Connection& connection, TaskWriter&) {
    connection.execute(fmt::format(
        "INSERT INTO process_series SELECT sampled_ms, seq, cpu_percent, memory / 1024, threads, "
        "open_files, read_rate, write_rate, gpu_percent, gpu_memory / 1048576 FROM process_rows "
        "WHERE live = 1 AND read_ns / 1000000 > {}",
        since_ms));
  });
}

Status ask_for_samples(Store& store) {
  TRY_ASSIGN(const bool known, samples_were_asked_for(store));
  return known ? Status() : store.set_facts({{"samples_asked_for", std::int64_t{1}}});
}

Result<bool> samples_were_asked_for(Store& store) {
  TRY_ASSIGN(const Facts facts, store.facts());
  return facts.contains("samples_asked_for");
}

Status sample_objects(Store& store) {
  return store.change([&](Connection& connection, TaskWriter&) {
    // An object has a row for each process that refers to it.
    connection.execute(fmt::format(
        "INSERT INTO object_series SELECT {}, call_site, count(*), sum(size) AS bytes FROM "
        "(SELECT call_site, max(max(object_size), 0) AS size FROM object_rows GROUP BY object_id) "
        "GROUP BY call_site ORDER BY bytes DESC LIMIT 50",
        unix_ms()));
  });
}

}  // namespace rayscope
