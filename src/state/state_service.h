#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "state/cluster_ending.h"
#include "state/query/node_series.h"
#include "state/query/pager.h"
#include "state/query/sql_process.h"
#include "state/sources/sources.h"
#include "state/state_view.h"
#include "state/summary.h"
#include "state/tasks/lineage.h"

namespace rayscope {

class NodeLogs;

struct QueryOptions {
  Deadline deadline;
  bool resolve_ids = true;  // whether id filters may hold short ids and names
  // Without this, the tasks that stand for drivers show only if a filter on type or task_id asks.
  bool with_driver_tasks = false;
  bool paging = true;
  bool with_times = false;  // for a summary of tasks
  std::string position;     // from an earlier Page::next
};

template <typename Content>
struct Answer {
  Content content;
  Notes notes;
  std::int64_t total = 0;  // how many rows were searched
};

struct ClusterLifetime {
  std::optional<std::int64_t> watched_since_ms;  // when a server first attached to the cluster
  ClusterEnding ending = ClusterEnding::Unknown;
};

// Each part is null if the autoscaler has not written it.
struct AutoscalerReport {
  Json text;
  Json error;
  Json status;
};

// The only way from the API, the doctor and the analyses to the store and the cluster. It answers
// typed questions, and hands out neither the store nor the sources. Safe to use from any thread.
class StateService {
 public:
  // `url` is set if the store is the local copy of an archived run.
  StateService(Store& store, Sources& sources, std::string url = {})
      : store_(store), sources_(sources), url_(std::move(url)) {}

  const ClusterIdentity& identity() const { return sources_.identity(); }
  bool is_live() const { return sources_.is_live(); }
  Clock::duration gcs_silence() { return sources_.gcs_silence(); }
  // Whether this is a recording that no server is writing.
  bool has_ended() const;
  // The absolute path of the recording that answers come from; nothing for a live cluster.
  std::optional<std::string> recording_path() const;
  // What --history takes for that recording: its path, or its URL if it is from an archive.
  std::optional<std::string> recording_name() const {
    return url_.empty() ? recording_path() : url_;
  }
  Result<ClusterLifetime> lifetime();
  // The present, or the time at which the recording ended.
  Result<std::int64_t> latest_ms();

  // Questions about one resource. Each brings the resource up to date first.

  Result<Answer<Page>> list(Query query, const QueryOptions& options);
  // Never returns an empty page. Fails with NotFound only if the cluster says that there is no such
  // thing.
  Result<Answer<Page>> get(Query query, std::string_view id, QueryOptions options);
  // Like get(), but returns rows that are read by name.
  Result<Records> find(Resource resource, std::string_view id,
                       const std::vector<std::string_view>& columns, Deadline deadline);
  Result<Answer<Summary>> summary(Selection selection, const Column& by,
                                  const QueryOptions& options);
  Result<Answer<Lineage>> lineage(Selection tasks, LineageShape shape, const QueryOptions& options);
  // Replaces the short ids and names in the filters with whole ids.
  Status resolve_ids(Selection& selection, Deadline deadline);
  // Does for `tasks` what list() does before it reads, so that a read() can scan them.
  Result<Notes> prepare_tasks(Selection& tasks, Deadline deadline);

  // To build an answer from several resources, refresh them, and then read what is stored.

  Result<Notes> refresh(Resource resource, Deadline deadline);
  // Like refresh(), but also waits for sources that are slow. Sources describes them.
  Result<Notes> refresh_patiently(Resource resource, Deadline deadline) {
    return sources_.refresh_patiently(resource, deadline);
  }
  // Refreshes them in parallel.
  Result<Notes> refresh(const std::vector<Resource>& resources, Deadline deadline);
  Status read(Deadline deadline, const std::function<void(StateView&)>& use);
  // A read() of one selection, oldest first.
  Result<Records> stored(const Selection& selection, const std::vector<std::string_view>& columns,
                         std::size_t limit = std::numeric_limits<std::size_t>::max());

  // Questions about the whole cluster.

  Result<Answer<Usage>> usage(Deadline deadline);
  // An empty `component` checks the GCS and every raylet. A GCS that is down is a result, not an
  // error.
  Result<std::vector<HealthCheck>> health(std::string_view component, Deadline deadline);
  Result<NodeSeries> node_series(const SeriesQuery& query, Deadline deadline);
  Result<Answer<SqlAnswer>> sql(const std::string& query, std::int64_t max_rows, Deadline deadline);
  Result<AutoscalerReport> autoscaler_report(Deadline deadline) const;
  Result<Json> cluster_metadata(Deadline deadline) const;
  NodeLogs logs() const;

  // Jobs as Ray's Jobs API shows them: with Ray's columns, and without those that were deleted.

  Result<Records> ray_jobs(Deadline deadline);
  // `id` is a whole job id or submission id.
  Result<Record> ray_job(const std::string& id, Deadline deadline);
  // Like ray_job(), but fails for a driver that was started directly.
  Result<Record> submitted_job(const std::string& id, Deadline deadline);

  // Questions to running processes. Sources describes them.

  Status check_has_processes() const { return sources_.check_has_processes(); }
  Result<std::string> sample_process(std::string_view node_id, const StackSampling& sampling,
                                     Deadline deadline) const {
    return sources_.sample_process(node_id, sampling, deadline);
  }
  std::vector<ProcessStack> stacks(const std::vector<StackRequest>& requests, Deadline deadline) {
    return sources_.stacks(requests, deadline);
  }
  std::vector<ProcessProfile> profile(const ProfileRequest& request, Deadline deadline) {
    return sources_.profile(request, deadline);
  }
  std::map<std::string, TaskGauges> task_gauges(const std::set<std::string>& node_ids,
                                                Deadline deadline) const {
    return sources_.task_gauges(node_ids, deadline);
  }

  // The only two operations that change what a server keeps.

  // A server without a recording samples its nodes only once this has been called.
  Result<Notes> start_sampling_nodes() { return sources_.start_sampling_nodes(); }
  // Keeps the doctor's evidence of which tasks are blocked, so that a recording has it.
  Status save_wait_evidence(const std::string& evidence);
  // Empty if there is none.
  std::string saved_wait_evidence();

 private:
  struct Prepared {
    Selection everything;  // the rows to search
    Notes notes;
    bool by_id = false;
  };

  // Refreshes the resources that the question needs, and adds the implied filters to `selection`.
  Result<Prepared> prepare(Selection& selection, std::vector<const Column*> used,
                           const QueryOptions& options);

  Status resolve_times_of_day(Selection& selection);
  void save_first_page_notes(Resource resource, const Prepared& prepared);
  Notes first_page_notes(Resource resource);

  Store& store_;
  Sources& sources_;
  const std::string url_;
  Pager pager_;
  Mutex mutex_;
  std::map<Resource, std::pair<Clock::time_point, Notes>> latest_notes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
