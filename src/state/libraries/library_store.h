#pragma once

#include "base/mutex.h"
#include "libraries/library_rows.h"
#include "model/node.h"
#include "ray/decode_context.h"
#include "store/series/metric_writer.h"

namespace rayscope {

class Store;

// Takes in the nodes' metrics and records, and makes the libraries' rows from them. Thread-safe.
class LibraryStore {
 public:
  // Brings these stored resources up to date, as far as it can.
  using RefreshInputs = std::function<void(const std::vector<Resource>&)>;

  LibraryStore(Store& store, DecodeContext decoding, RefreshInputs refresh_inputs)
      : store_(store), decoding_(std::move(decoding)), refresh_inputs_(std::move(refresh_inputs)) {}

  Status add_metrics(MetricBatch batch);
  void add_record(const NodeInfo& node, const std::string& key, Json record);
  // Says that all of a node's metrics, or all of its files, were read from that time on.
  void note_metrics_read(const std::string& node_id, std::int64_t time_ms);
  void note_files_read(const std::string& node_id, std::int64_t time_ms);

  // Writes the rows of all that is live, or has had news since the last call. `is_complete` says
  // that every node has answered, so that what none of them knows of can be given up.
  Status update_rows(const std::vector<NodeInfo>& nodes, bool is_complete);

  // The libraries that have a live actor or a live row.
  Result<std::set<Library>> libraries_in_use();

 private:
  Status end_metrics_of_the_dead(const std::vector<NodeInfo>& nodes);

  Store& store_;
  const DecodeContext decoding_;
  const RefreshInputs refresh_inputs_;
  Mutex mutex_;
  RecordBook records_ ABSL_GUARDED_BY(mutex_);
  std::int64_t used_version_ ABSL_GUARDED_BY(mutex_) = 0;
  MetricSubjects changed_subjects_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::int64_t> metrics_read_ms_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::int64_t> files_read_ms_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> experiments_jobs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
