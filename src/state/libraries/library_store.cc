#include "state/libraries/library_store.h"

#include "libraries/data/data_log.h"
#include "libraries/train/train_logs.h"
#include "libraries/tune/tune_files.h"
#include "model/secrets.h"
#include "state/libraries/row_inputs.h"
#include "store/query/reader.h"
#include "store/store.h"

namespace rayscope {
namespace {

constexpr Millis kStoreTime = 30s;
// Bounds the rows that are in memory at once, and the time for which other writers wait.
constexpr std::size_t kSubjectsPerWrite = 200;
// Ray may deliver a process's last report after its death is known.
constexpr std::int64_t kLastReportLagMs = 2000;

void mask_record(Json& value, const DecodeContext& decoding, bool has_users_keys = false) {
  if (value.is_string()) value = decoding.mask(text_of(value));
  if (value.is_array()) {
    for (Json& element : value.as_array()) mask_record(element, decoding, has_users_keys);
  }
  if (!value.is_object()) return;
  for (auto& entry : value.as_object()) {
    const std::string_view key = entry.key();
    if (has_users_keys && entry.value().is_string() && !decoding.show_env_vars &&
        names_a_secret(key))
      entry.value() = kMask;
    mask_record(entry.value(), decoding,
                has_users_keys || key == "params" || key == "config" || key == "metrics");
  }
}

void add_subject_of(const std::string& key, const Json& record, LibrarySubjects& subjects) {
  for (const auto& [prefix, library] : {std::pair(kDatasetRecord, Library::Data),
                                        {kRunRecord, Library::Train},
                                        {kTrialRecord, Library::Tune}}) {
    if (key.starts_with(prefix)) subjects[library].insert(key.substr(prefix.size()));
  }
  if (const Json& application = member(record, "application"); application.is_string())
    subjects[Library::Serve].emplace(text_of(application));
}

std::map<std::string, std::int64_t> ended_jobs(StateView& view) {
  std::map<std::string, std::int64_t> jobs;
  for (const Record& driver : view.oldest(
           Selection{&spec_of(Resource::Drivers)}.where("end_time_ms", Operator::Greater, 0),
           {"job_id", "end_time_ms"}))
    jobs[driver.text("job_id")] = driver.integer("end_time_ms");
  return jobs;
}

// Ends the live rows that were not made again, as when a node is gone with its files.
void give_up_the_rest(Reader& reader, const std::set<std::pair<Resource, std::string>>& made,
                      LibraryRows& rows) {
  for (const Resource resource : kLibraryResources) {
    const ResourceSpec& spec = spec_of(resource);
    for (const Record& live : records(reader, with_liveness(resource, true), {spec.id_column})) {
      if (made.contains({resource, live.text(spec.id_column)})) continue;
      reader.scan(
          Selection{&spec}.where(spec.id_column, Operator::Equal, live.value(spec.id_column)),
          columns_without(spec, 0), [&](Row& row) {
            const auto cell = [&](std::string_view name) -> Value& {
              return row[spec.index_of(spec.column(name))];
            };
            cell("state") = "UNKNOWN";
            cell("live") = 0;
            cell("end_time_ms") = unix_ms();
            rows[resource].push_back(std::move(row));
            return true;
          });
    }
  }
}

Status write_library_rows(Store& store, const LibraryRows& rows) {
  if (rows.empty()) return {};
  return store.change([&, now = Clock::now()](Connection& connection, TaskWriter&) {
    for (const auto& [resource, of_resource] : rows)
      write_rows(connection, {resource, of_resource, "", now}, store.keeps_history());
  });
}

}  // namespace

Status LibraryStore::add_metrics(MetricBatch batch) {
  if (batch.readings.empty()) return {};
  batch.mask = [this](std::string_view text) { return decoding_.mask(text); };
  MetricSubjects changed;
  TRY(store_.change(
      [&](Connection& connection, TaskWriter&) { changed = write_metrics(connection, batch); }));
  const MutexLock lock(mutex_);
  changed_subjects_.merge(changed);
  return {};
}

void LibraryStore::add_record(const NodeInfo& node, const std::string& key, Json record) {
  if (!record.is_object()) return;
  if (key.starts_with(kTrialWorkerRecord)) record.as_object()["ip"] = node.ip;
  const MutexLock lock(mutex_);
  records_.edit(key) = std::move(record.as_object());
}

void LibraryStore::note_metrics_read(const std::string& node_id, std::int64_t time_ms) {
  const MutexLock lock(mutex_);
  metrics_read_ms_[node_id] = time_ms;
}

void LibraryStore::note_files_read(const std::string& node_id, std::int64_t time_ms) {
  const MutexLock lock(mutex_);
  files_read_ms_[node_id] = time_ms;
}

Result<std::set<Library>> LibraryStore::libraries_in_use() {
  Selection actors = with_liveness(Resource::Actors, true);
  Filter& of_classes = actors.filters.emplace_back(&actors.spec->column("class_name"));
  for (const auto& [name, library] : kLibraryMarks)
    of_classes.values.emplace_back(std::string(name));
  std::set<Library> in_use;
  TRY(store_.read(after(kStoreTime), [&](Reader& reader) {
    StateView view(reader);
    for (const Record& row : view.most_frequent(actors, {"class_name"}, -1)) {
      for (const auto& [name, library] : kLibraryMarks) {
        if (row.text("class_name") == name) in_use.insert(library);
      }
    }
    for (const auto& [library, subjects] : unsettled_subjects(view)) in_use.insert(library);
  }));
  return in_use;
}

Status LibraryStore::end_metrics_of_the_dead(const std::vector<NodeInfo>& nodes) {
  std::vector<std::pair<std::string, std::string>> reporters;
  TRY(store_.read(after(kStoreTime),
                  [&](Reader& reader) { reporters = metric_reporters(reader.connection()); }));
  if (reporters.empty()) return {};
  refresh_inputs_({Resource::Workers});
  std::set<std::string> dead;
  std::set<std::string_view> dead_nodes;
  for (const NodeInfo& node : nodes) {
    if (!node.alive) dead_nodes.insert(node.id);
  }
  Selection ended = with_liveness(Resource::Workers, false);
  Filter& among_reporters = ended.filters.emplace_back(&ended.spec->column("worker_id"));
  for (const auto& [worker_id, node_id] : reporters) {
    among_reporters.values.emplace_back(worker_id);
    if (dead_nodes.contains(node_id)) dead.insert(worker_id);
  }
  TRY(store_.read(after(kStoreTime), [&](Reader& reader) {
    for (const Record& worker : records(reader, ended, {"worker_id", "end_time_ms"})) {
      if (worker.integer("end_time_ms") < unix_ms() - kLastReportLagMs)
        dead.insert(worker.text("worker_id"));
    }
  }));
  if (dead.empty()) return {};
  return store_.change([&](Connection& connection, TaskWriter&) {
    for (const std::string& worker_id : dead) end_metrics_of(connection, worker_id, unix_ms());
  });
}

Status LibraryStore::update_rows(const std::vector<NodeInfo>& nodes, bool is_complete) {
  TRY(end_metrics_of_the_dead(nodes));
  LibrarySubjects subjects;
  TRY(store_.read(after(kStoreTime), [&](Reader& reader) {
    StateView view(reader);
    subjects = unsettled_subjects(view);
  }));

  const MutexLock lock(mutex_);
  std::vector<std::string> changed;
  records_.visit_changed(used_version_, [&](const std::string& key, const Json& record) {
    add_subject_of(key, record, subjects);
    changed.push_back(key);
  });
  for (const auto& [library, subject] : changed_subjects_) {
    // Train's metrics name a run, and a live run's rows are made in any case.
    if (library != Library::Train) subjects[library].insert(subject);
  }
  if (subjects.empty() && changed.empty()) return {};
  std::vector needed = {Resource::Actors, Resource::Jobs};
  if (subjects.contains(Library::Train)) needed.push_back(Resource::Tasks);
  refresh_inputs_(needed);
  // Reading the actors and jobs has taught the secrets of their environments.
  for (const std::string& key : changed) {
    Json record = records_.get(key);
    mask_record(record, decoding_);
    records_.edit(key) = std::move(record.as_object());
  }
  for (const NodeInfo& node : nodes) {
    if (!node.alive) files_read_ms_.erase(node.id);
    if (!node.alive) metrics_read_ms_.erase(node.id);
  }

  LibraryContext context{.now_ms = unix_ms(), .records = records_, .polled_ms = metrics_read_ms_};
  TRY(store_.read(after(kStoreTime), [&](Reader& reader) {
    StateView view(reader);
    context.ended_jobs = ended_jobs(view);
  }));
  const RowInputs inputs{context, files_read_ms_, experiments_jobs_};
  std::set<std::pair<Resource, std::string>> made;
  for (auto& [library, ids] : subjects) {
    while (!ids.empty()) {
      std::set<std::string> some;
      while (!ids.empty() && (some.size() < kSubjectsPerWrite || library == Library::Serve))
        some.insert(ids.extract(ids.begin()));
      LibraryRows rows;
      TRY(store_.read(after(kStoreTime), [&, of = library](Reader& reader) {
        make_library_rows(reader, of, some, inputs, rows);
      }));
      for (const auto& [resource, of_resource] : rows) {
        for (const Row& row : of_resource) made.emplace(resource, text_in(row.front()));
      }
      TRY(write_library_rows(store_, rows));
    }
  }
  used_version_ = records_.version();
  changed_subjects_.clear();
  records_.trim();
  if (!is_complete) return {};
  LibraryRows lost;
  TRY(store_.read(after(kStoreTime),
                  [&](Reader& reader) { give_up_the_rest(reader, made, lost); }));
  return write_library_rows(store_, lost);
}

}  // namespace rayscope
