#include "state/sources/live_sources.h"

#include "base/counters.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "model/short_id.h"
#include "ray/agent/agent_sources.h"
#include "ray/gcs/autoscaler_reads.h"
#include "state/tasks/task_losses.h"
#include "state/tasks/unpushed_details.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

constexpr Millis kWaitBesidePushedTasks = 2s;
// The doctor asks for several things at once that need the same table, such as the list of nodes.
// Without this, each would wait out a rest for a read of its own.
constexpr Millis kLeewayOfInputs = 20ms;
constexpr int kSlowdownForSmallTables = 5;
constexpr std::int64_t kTimeToReportMs = 5000;

Counter task_reads("gcs_task_reads", "Reads of the GCS's whole task table.");
Counter task_read_time("gcs_task_read_microseconds",
                       "Time that the GCS took to answer those reads.");

Error too_old_for(std::string_view things, std::string_view ray_version) {
  return fail(ErrorKind::Unsupported,
              "the cluster runs Ray {}, whose {} have another format. Upgrade it to {} or later.",
              ray_version, things, kOldestSupportedRay);
}

}  // namespace

LiveSources::LiveSources(Store& store, std::shared_ptr<const GcsClient> gcs,
                         ClusterIdentity identity, const SourceOptions& options)
    : store_(store),
      gcs_(std::move(gcs)),
      identity_(std::move(identity)),
      options_(options),
      decoding_{identity_.dialect(), options.show_env_vars},
      node_sources_(store, gcs_, decoding_, options.read_timeout),
      process_sources_(store, gcs_, decoding_,
                       [this](Deadline deadline) {
                         // A server's checks keep the last of these up to date.
                         constexpr std::array kRoles = {Resource::Workers, Resource::Actors,
                                                        Resource::NodeUsage};
                         in_parallel(kRoles.size() - (follows_tables_ ? 1 : 0), [&](std::size_t i) {
                           const auto table = reads_.find(kRoles.at(i));
                           std::ignore =
                               table != reads_.end()
                                   ? table->second.refresh(deadline, false, kLeewayOfInputs)
                                   : refresh_source(kRoles.at(i), deadline);
                         });
                       }),
      library_sources_(store, gcs_, identity_.session_name, decoding_,
                       [this](const std::vector<Resource>& inputs) {
                         in_parallel(inputs.size(), [&](std::size_t i) {
                           // A server reads them in the background, and a round must not wait for a
                           // large table.
                           if (!follows_tables_ || inputs[i] == Resource::Actors)
                             std::ignore =
                                 refresh_source(inputs[i], after(follows_tables_ ? 1s : 10s));
                         });
                       }) {
  for (const Resource resource :
       {Resource::Actors, Resource::Nodes, Resource::Workers, Resource::PlacementGroups}) {
    followers_.try_emplace(resource, store, resource, decoding_);
  }
  for (const Resource resource :
       {Resource::Actors, Resource::Tasks, Resource::Nodes, Resource::Workers,
        Resource::PlacementGroups, Resource::Jobs, Resource::Autoscaler}) {
    const auto read = [this, resource] {
      return read_table(resource, "", after(options_.read_timeout));
    };
    reads_.try_emplace(
        resource,
        fmt::format("{} from the GCS at {}", spec_of(resource).name, gcs_->address().to_string()),
        read);
  }
}

Result<Notes> LiveSources::refresh(Resource resource, Deadline deadline) {
  if (comes_from_libraries(resource))
    return refresh_library(resource, LibrarySources::Demand::Routine, deadline);
  TRY_ASSIGN(Notes notes, refresh_source(resource, deadline));
  TRY(settle_on_request(resource, "", deadline, notes));
  TRY(note_stored_losses(store_, resource, deadline, notes));
  return notes;
}

Result<Notes> LiveSources::refresh_library(Resource resource, LibrarySources::Demand demand,
                                           Deadline deadline) {
  if (!follows_tables_ || nodes_read_at_ms_ == 0)
    TRY(reads_.at(Resource::Nodes).refresh(sooner(deadline, time_left(deadline) / 2)));
  TRY_ASSIGN(Notes notes, library_sources_.refresh(resource, nodes(), demand, deadline));
  TRY(note_stored_losses(store_, resource, deadline, notes));
  return notes;
}

Result<Notes> LiveSources::refresh_patiently(Resource resource, Deadline deadline) {
  if (comes_from_libraries(resource))
    return refresh_library(resource, LibrarySources::Demand::Asked, deadline);
  if (followers_.contains(resource)) return reads_.at(resource).refresh(deadline, true);
  if (resource == Resource::Processes) {
    TRY_ASSIGN(Notes notes, refresh(resource, deadline));
    if (notes.warnings.empty()) return notes;
    TRY(process_sources_.hear_rays_agents(true, sooner(deadline, time_left(deadline) * 3 / 4)));
  }
  return refresh(resource, deadline);
}

Result<Notes> LiveSources::refresh_source(Resource resource, Deadline deadline) {
  if (resource == Resource::Findings) {
    if (follows_tables_) return Notes();
    return Notes{
        .warnings = {"Only a server keeps findings. `rayscope doctor` checks the cluster now."}};
  }
  if (resource == Resource::Tasks) TRY(check_tasks_are_readable());
  if (resource == Resource::Tasks && options_.tasks_are_pushed) {
    if (!reads_tasks_) return Notes();
    return refresh_beside_pushes(deadline, "tasks that no native agent has pushed");
  }
  if (const auto paced = reads_.find(resource); paced != reads_.end())
    return paced->second.refresh(deadline);
  const bool has_old_raylets = !decoding_.dialect.has_readable_raylets;
  if (has_old_raylets && resource == Resource::Objects)
    return too_old_for("objects", identity_.ray_version);
  TRY_ASSIGN(const Notes node_list,
             reads_.at(Resource::Nodes)
                 .refresh(sooner(deadline, time_left(deadline) / 2), false, kLeewayOfInputs));
  TRY_ASSIGN(Notes notes, resource == Resource::Processes
                              ? process_sources_.refresh(nodes(), deadline)
                              : node_sources_.refresh(resource, nodes(), deadline));
  notes.unreachable.insert(notes.unreachable.end(), node_list.unreachable.begin(),
                           node_list.unreachable.end());
  if (has_old_raylets && resource == Resource::NodeUsage)
    notes.warnings.push_back(too_old_for("holders of resources", identity_.ray_version).message);
  return notes;
}

Notes LiveSources::refresh_beside_pushes(Deadline deadline, std::string_view what_is_missing) {
  const auto notes = reads_.at(Resource::Tasks).refresh(sooner(deadline, kWaitBesidePushedTasks));
  if (notes) return *notes;
  return {
      .unreachable = {fmt::format("{}; {} are missing.", notes.error().message, what_is_missing)}};
}

Result<Notes> LiveSources::refresh_task_details(Deadline deadline) {
  Notes notes;
  if (!reads_tasks_ && has_unread_details())
    notes = refresh_beside_pushes(deadline, "tasks' spans and log offsets");
  if (has_unpushed_details()) TRY(note_unread_details(store_, deadline, notes));
  return notes;
}

bool LiveSources::has_unpushed_details() const {
  return options_.tasks_are_pushed && !decoding_.dialect.pushes_task_details;
}

bool LiveSources::has_unread_details() {
  return has_unpushed_details() && last_task_read() < last_push_.load() + kGcsReportLag;
}

Result<Notes> LiveSources::fetch(Resource resource, std::string_view id, Deadline deadline) {
  if (comes_from_libraries(resource))
    return refresh_library(resource, LibrarySources::Demand::Fresh, deadline);
  if (!reads_.contains(resource)) return refresh_patiently(resource, deadline);
  const bool is_task = resource == Resource::Tasks;
  if (is_task) TRY(check_tasks_are_readable());
  const bool has_lookup = is_task ? decoding_.dialect.can_look_up_tasks
                                  : resource != Resource::Nodes && resource != Resource::Jobs;
  Notes notes;
  if (!has_lookup) {
    TRY(reads_.at(resource).refresh_now(deadline));
  } else if (is_whole_id(spec_of(resource), id) && !(is_task && has_finished(id, deadline)) &&
             id.find_first_not_of("fF") != std::string_view::npos) {
    // An id of all f is Ray's nil id. It names nothing, and the GCS aborts if it is asked for it.
    const bool may_be_pushed = is_task && options_.tasks_are_pushed;
    const auto read =
        read_table(resource, *from_hex(id),
                   may_be_pushed ? sooner(deadline, kWaitBesidePushedTasks) : deadline);
    if (!read && !may_be_pushed) return read.error();
    if (!read && read.error().kind != ErrorKind::Unsupported)
      notes.unreachable.push_back(read.error().message);
  }
  TRY(settle_on_request(resource, has_lookup ? id : "", deadline, notes));
  if (is_task) TRY(note_stored_losses(store_, resource, deadline, notes));
  return notes;
}

// While every task is pushed, the GCS knows nothing more about one that has finished.
bool LiveSources::has_finished(std::string_view task_id, Deadline deadline) {
  if (!options_.tasks_are_pushed || reads_tasks_ || has_unpushed_details()) return false;
  Records attempts;
  std::ignore = store_.read(deadline, [&](Reader& reader) {
    Selection tasks{&spec_of(Resource::Tasks)};
    attempts =
        records(reader, tasks.where("task_id", Operator::Equal, to_lower(task_id)), {"last_state"});
  });
  return attempts.size() == 1 && attempts.front().text("last_state") == "FINISHED";
}

void LiveSources::follow_tables() {
  follows_tables_ = true;
  for (auto& [resource, read] : reads_)
    if (resource != Resource::Autoscaler)
      read.set_background(true, resource == Resource::Tasks ? 1 : kSlowdownForSmallTables);
}

void LiveSources::poll_soon() {
  for (auto& [resource, read] : reads_) {
    if (resource != Resource::Tasks && resource != Resource::Autoscaler) read.request();
  }
}

void LiveSources::read_tasks_from_gcs(bool on) {
  reads_tasks_ = on;
  reads_.at(Resource::Tasks).set_background(on || has_unread_details());
}

void LiveSources::note_pushed_tasks() {
  last_push_ = Clock::now();
  last_seen_ms_ = unix_ms();
}

bool LiveSources::may_be_counted_as_evicted(const TaskUpdate& update) const {
  // A task is counted once its definition is stored, which may arrive separately from its times.
  const std::int64_t submitted_ms = update.transitions[kSubmitted];
  return missing_tasks_ > 0 && (submitted_ms != 0 || update.text[TaskText::Type]) &&
         submitted_ms < tasks_counted_at_ms_;
}

std::vector<NodeInfo> LiveSources::nodes() {
  const MutexLock lock(nodes_mutex_);
  return nodes_;
}

std::optional<std::int64_t> LiveSources::last_seen_ms() const {
  return last_seen_ms_ != 0 ? std::optional(last_seen_ms_.load()) : std::nullopt;
}

Status LiveSources::check_same_cluster(Deadline deadline) const {
  TRY_ASSIGN(const std::string session, gcs_->session_name(deadline));
  if (session == identity_.session_name) return {};
  return fail(ErrorKind::Unavailable, "another cluster has taken the address {}",
              gcs_->address().to_string());
}

Status LiveSources::check_tasks_are_readable() const {
  if (decoding_.dialect.has_readable_tasks) return {};
  return too_old_for("tasks", identity_.ray_version);
}

Result<ReadCost> LiveSources::read_table(Resource resource, std::string_view id,
                                         Deadline deadline) {
  const auto began = Clock::now();
  TRY(check_same_cluster(deadline));
  last_seen_ms_ = unix_ms();
  if (resource == Resource::Tasks) {
    if (id.empty()) return read_all_tasks(deadline);
    TRY(read_tasks(*gcs_, decoding_, id, deadline,
                   [&](auto updates) { return store_tasks(updates, nullptr); }));
    return ReadCost();
  }
  if (resource == Resource::Jobs) return read_all_jobs(deadline);
  if (resource == Resource::Autoscaler) {
    TRY_ASSIGN(const TableRead table, read_autoscaler(*gcs_, deadline));
    TRY(store_.write({resource, table.rows, "", began, true}));
    return ReadCost{table.gcs_time, std::ssize(table.rows)};
  }
  TRY_ASSIGN(const TableEntries table, read_entries(*gcs_, resource, id, deadline));
  const Result<bool> has_changed = followers_.at(resource).take(table.entries, began, id.empty());
  if (resource == Resource::Nodes && (!has_changed || *has_changed)) {
    std::vector<NodeInfo> nodes = decode_nodes(table.entries);
    const MutexLock lock(nodes_mutex_);
    nodes_ = std::move(nodes);
  }
  if (!has_changed) return has_changed.error();
  if (resource == Resource::Nodes) nodes_read_at_ms_ = unix_ms();
  if (*has_changed && (resource == Resource::Nodes || resource == Resource::Workers))
    TRY(settle_workers());
  return ReadCost{table.gcs_time, std::ssize(table.entries)};
}

Result<ReadCost> LiveSources::read_all_jobs(Deadline deadline) {
  const auto began = Clock::now();
  std::vector<Row> drivers;
  TRY_ASSIGN(const TableRead jobs, read_jobs(*gcs_, decoding_, drivers, deadline, &driver_ends_));
  TRY(store_.write({Resource::Drivers, drivers, "", began, true}));
  TRY(store_.write({Resource::Jobs, jobs.rows, "", began, true}));
  return ReadCost{jobs.gcs_time, std::ssize(jobs.rows)};
}

// The GCS marks every unfinished task of an ended job as failed, even calls that still run and
// tasks whose end it never heard of. We drop those guesses, and infer the outcomes ourselves.
Status LiveSources::store_tasks(std::span<const TaskUpdate> updates, FullTaskScan* scan) {
  const auto is_gcs_guess = [](const TaskUpdate& update) {
    return is_failed_by_the_gcs(update.text[TaskText::ErrorMessage].value_or(""));
  };
  if (std::ranges::none_of(updates, is_gcs_guess)) return store_.apply(updates, scan);
  std::vector<TaskUpdate> reported(updates.begin(), updates.end());
  for (TaskUpdate& update : reported) {
    if (!is_gcs_guess(update)) continue;
    update.transitions[kFailed] = 0;
    update.text[TaskText::ErrorType] = update.text[TaskText::ErrorMessage] = std::nullopt;
  }
  return store_.apply(reported, scan);
}

Result<bool> LiveSources::has_had_a_driver_for_a_while(Deadline deadline) {
  std::vector<Row> drivers;
  TRY_ASSIGN(const TableRead jobs, read_jobs(*gcs_, decoding_, drivers, deadline));
  const auto columns = std::make_shared<const std::vector<const Column*>>(
      columns_without(spec_of(Resource::Jobs), 0));
  return std::ranges::any_of(jobs.rows, [&](const Row& row) {
    const Record job(columns, row);
    return job.text("type") == "DRIVER" && job.flag("live") &&
           job.integer("start_time") < unix_ms() - kTimeToReportMs;
  });
}

Result<ReadCost> LiveSources::read_all_tasks(Deadline deadline) {
  const std::int64_t began_ms = unix_ms();
  TRY_ASSIGN(const int gcs_pid, fetch_gcs_pid(*gcs_, deadline));
  TRY_ASSIGN(FullTaskScan scan, store_.begin_full_scan());
  TRY_ASSIGN(const TaskRead read, read_tasks(*gcs_, decoding_, "", deadline, [&](auto updates) {
               return store_tasks(updates, &scan);
             }));
  task_reads.add();
  task_read_time.add(std::chrono::duration_cast<std::chrono::microseconds>(read.gcs_time).count());
  TRY(store_.end_full_scan(scan));
  if (has_unpushed_details()) TRY(record_read_of_details(store_, read, began_ms));

  const auto count_drivers = [&]() -> Result<std::int64_t> {
    std::vector<Row> drivers;
    TRY(read_jobs(*gcs_, decoding_, drivers, deadline));
    return std::ssize(drivers);
  };
  TRY_ASSIGN(const std::int64_t missing,
             record_gcs_losses(store_, {read, gcs_pid, options_.tasks_are_pushed, count_drivers}));
  tasks_counted_at_ms_ = unix_ms();
  const std::int64_t missing_before = missing_tasks_.exchange(missing);
  evictions_are_in_doubt_ = missing > 0 && missing != missing_before;
  // Every driver reports a task that stands for itself. So if there are drivers but no tasks, task
  // events are off or bypass the GCS.
  bool is_bypassed = false;
  if (read.received == 0 && scan.last_seq_before == 0 && !options_.tasks_are_pushed) {
    TRY_ASSIGN(is_bypassed, has_had_a_driver_for_a_while(deadline));
  }
  TRY(store_.set_facts({{"gcs_has_no_tasks", std::int64_t{is_bypassed}}}));
  return ReadCost{read.gcs_time, read.received};
}

}  // namespace rayscope
