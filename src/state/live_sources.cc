#include "state/live_sources.h"

#include "base/counters.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "model/short_id.h"
#include "ray/task_reads.h"

namespace rayscope {
namespace {

constexpr RayVersion kOldestRayWithReadableTasks{2, 39};
constexpr std::int64_t kRowsWorthTrimmingTheHeap = 5000;

LossCounter evicted_tasks(
    "tasks_evicted_by_gcs",
    "Task attempts that the GCS evicted, or that workers dropped, before they were read.");
LossCounter retired_tasks(
    "task_details_retired",
    "Ended task attempts whose rows were deleted to bound the store. Summaries still count them.");
Counter task_reads("gcs_task_reads", "Reads of the GCS's whole task table.");
Counter task_read_time("gcs_task_read_microseconds",
                       "Time that the GCS took to answer those reads.");

}  // namespace

LiveSources::LiveSources(Store& store, std::shared_ptr<const GcsClient> gcs,
                         ClusterIdentity identity, const SourceOptions& options)
    : store_(store),
      gcs_(std::move(gcs)),
      identity_(std::move(identity)),
      options_(options),
      intake_{RayVersion::parse(identity_.ray_version), options.show_env_vars},
      node_sources_(store, gcs_, intake_, options.read_timeout) {
  for (const Resource resource : {Resource::Actors, Resource::Tasks, Resource::Nodes,
                                  Resource::Workers, Resource::PlacementGroups, Resource::Jobs}) {
    const auto read = [this, resource] {
      auto cost = read_table(resource, "", after(options_.read_timeout));
      if (cost && cost->rows > kRowsWorthTrimmingTheHeap) release_free_memory();
      return cost;
    };
    reads_.try_emplace(
        resource,
        fmt::format("{} from the GCS at {}", spec_of(resource).name, gcs_->address().to_string()),
        read);
  }
}

Result<Notes> LiveSources::refresh(Resource resource, Deadline deadline) {
  if (const auto paced = reads_.find(resource); paced != reads_.end()) {
    if (resource == Resource::Tasks) TRY(check_tasks_are_readable());
    TRY_ASSIGN(Notes notes, paced->second.refresh(deadline));
    if (resource == Resource::Tasks) note_missing_tasks(notes);
    return notes;
  }
  TRY_ASSIGN(const Notes node_list,
             reads_.at(Resource::Nodes).refresh(sooner(deadline, time_left(deadline) / 2)));
  std::unique_lock lock(nodes_mutex_);
  const std::vector<NodeInfo> nodes = nodes_;
  lock.unlock();
  TRY_ASSIGN(Notes notes, node_sources_.refresh(resource, nodes, deadline));
  notes.unreachable.insert(notes.unreachable.end(), node_list.unreachable.begin(),
                           node_list.unreachable.end());
  return notes;
}

Result<Notes> LiveSources::fetch(Resource resource, std::string_view id, Deadline deadline) {
  if (!reads_.contains(resource)) return refresh(resource, deadline);
  if (resource == Resource::Tasks) TRY(check_tasks_are_readable());
  // An older GCS would misread our filter on task ids.
  const bool has_lookup = resource == Resource::Tasks
                              ? intake_.ray_version >= kOldestSupportedRay
                              : resource != Resource::Nodes && resource != Resource::Jobs;
  if (!has_lookup) {
    TRY(reads_.at(resource).refresh_now(deadline));
  } else if (is_whole_id(spec_of(resource), id) &&
             id.find_first_not_of("fF") != std::string_view::npos) {
    // An id of all f is Ray's nil, which names nothing and which the GCS asserts against.
    TRY(read_table(resource, *from_hex(id), deadline));
  }
  Notes notes;
  if (resource == Resource::Tasks) note_missing_tasks(notes);
  return notes;
}

Status LiveSources::check_same_cluster(Deadline deadline) const {
  TRY_ASSIGN(const std::string session, gcs_->session_name(deadline));
  if (session == identity_.session_name) return {};
  return fail(ErrorKind::Unavailable, "another cluster has taken the address {}",
              gcs_->address().to_string());
}

Status LiveSources::check_tasks_are_readable() const {
  if (intake_.ray_version >= kOldestRayWithReadableTasks) return {};
  return fail(
      ErrorKind::Unsupported,
      "the cluster runs Ray {}, whose tasks have another format. Upgrade it to {}.{} or later.",
      identity_.ray_version, kOldestSupportedRay.major, kOldestSupportedRay.minor);
}

Result<ReadCost> LiveSources::read_table(Resource resource, std::string_view id,
                                         Deadline deadline) {
  const auto began = Clock::now();
  TRY(check_same_cluster(deadline));
  if (resource == Resource::Tasks) {
    if (id.empty()) return read_all_tasks(deadline);
    TRY(read_tasks(*gcs_, intake_, id, deadline,
                   [&](auto updates) { return store_.apply(updates); }));
    return ReadCost();
  }
  TRY_ASSIGN(const TableRead table, read_rows(resource, id, deadline));
  TRY(store_.write({resource, table.rows, "", began, id.empty()}));
  return ReadCost{table.gcs_time, std::ssize(table.rows)};
}

Result<TableRead> LiveSources::read_rows(Resource resource, std::string_view id,
                                         Deadline deadline) {
  if (resource == Resource::Actors) return read_actors(*gcs_, intake_, id, deadline);
  if (resource == Resource::Workers) return read_workers(*gcs_, intake_, id, deadline);
  if (resource == Resource::PlacementGroups)
    return read_placement_groups(*gcs_, intake_, id, deadline);
  if (resource == Resource::Jobs) {
    std::vector<Row> drivers;
    TRY_ASSIGN(TableRead jobs, read_jobs(*gcs_, intake_, drivers, deadline));
    TRY(store_.write({Resource::Drivers, drivers, "", Clock::now(), true}));
    return jobs;
  }
  std::vector<NodeInfo> nodes;
  TRY_ASSIGN(TableRead table, read_nodes(*gcs_, intake_, nodes, deadline));
  const std::scoped_lock lock(nodes_mutex_);
  nodes_ = std::move(nodes);
  return table;
}

Result<ReadCost> LiveSources::read_all_tasks(Deadline deadline) {
  TRY_ASSIGN(TaskCensus census, store_.begin_census());
  TRY_ASSIGN(const TaskRead read, read_tasks(*gcs_, intake_, "", deadline, [&](auto updates) {
               return store_.apply(updates, &census);
             }));
  task_reads.add();
  task_read_time.add(std::chrono::duration_cast<std::chrono::microseconds>(read.gcs_time).count());
  TRY(store_.end_census(census));
  TRY_ASSIGN(const std::int64_t retired, store_.trim(Resource::Tasks, options_.max_tasks));
  retired_tasks.add(retired);

  // What we read before the GCS evicted it is not missing.
  Count known;
  TRY(store_.read(after(options_.read_timeout),
                  [&](Reader& reader) { known = reader.count({&spec_of(Resource::Tasks)}); }));
  const std::int64_t missing = std::max<std::int64_t>(
      0, read.received + read.missing - known.stored - known.retired.value_or(0));
  evicted_tasks.add(std::max<std::int64_t>(0, missing - missing_tasks_.exchange(missing)));
  return ReadCost{read.gcs_time, read.received};
}

void LiveSources::note_missing_tasks(Notes& notes) const {
  const std::int64_t missing = missing_tasks_;
  if (missing == 0) return;
  notes.lost[std::string(evicted_tasks.name())] = missing;
  notes.warnings.push_back(
      fmt::format("{} task attempts are not included: Ray evicted or dropped them before rayscope "
                  "could read them.",
                  format_count(missing)));
}

}  // namespace rayscope
