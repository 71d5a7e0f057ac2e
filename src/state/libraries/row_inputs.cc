#include "state/libraries/row_inputs.h"

#include "libraries/data/data_rows.h"
#include "libraries/serve/serve_rows.h"
#include "libraries/train/train_logs.h"
#include "libraries/train/train_rows.h"
#include "libraries/tune/tune_rows.h"
#include "store/query/reader.h"
#include "store/series/metric_reader.h"

namespace rayscope {
namespace {

// The rows of older ones were written when they ended.
constexpr std::size_t kEndedReplicasRead = 2000;
constexpr std::size_t kMaxActorsRead = 50'000;

Selection any_of(Resource resource, std::string_view column, std::vector<Value> values) {
  const ResourceSpec& spec = spec_of(resource);
  return {&spec, {{&spec.column(column), Operator::Equal, std::move(values)}}};
}

// Oldest first.
std::vector<LibraryActor> read_actors(StateView& view, const Selection& selection,
                                      std::size_t limit) {
  std::map<std::string, std::string> addresses;
  for (const Record& node : view.oldest({&spec_of(Resource::Nodes)}, {"node_id", "node_ip"}))
    addresses[node.text("node_id")] = node.text("node_ip");
  std::vector<LibraryActor> actors;
  for (const Record& row : view.newest(selection,
                                       {"actor_id", "name", "last_state", "job_id", "node_id",
                                        "pid", "start_time_ms", "end_time_ms"},
                                       limit)) {
    actors.push_back({row.text("actor_id"), row.text("name"), row.text("last_state"),
                      row.text("job_id"), row.text("node_id"), addresses[row.text("node_id")],
                      row.integer("pid"), row.integer("start_time_ms"),
                      row.integer("end_time_ms")});
  }
  std::ranges::reverse(actors);
  return actors;
}

std::multimap<std::int64_t, LibraryActor> actors_by_pid(StateView& view,
                                                        const Selection& selection) {
  std::multimap<std::int64_t, LibraryActor> actors;
  for (LibraryActor& actor : read_actors(view, selection, kMaxActorsRead))
    actors.emplace(actor.pid, std::move(actor));
  return actors;
}

void make_datasets(Reader& reader, const std::set<std::string>& ids, const LibraryContext& context,
                   LibraryRows& rows) {
  const auto failed_task = [&](const std::string& job_id, const std::string& name,
                               std::int64_t after_ms) {
    Selection tasks = any_of(Resource::Tasks, "name", {name, pool_class_of(name) + ".submit"});
    tasks.where("last_state", Operator::Equal, "FAILED")
        .where("error_type", Operator::NotEqual, "TASK_CANCELLED")
        .where("job_id", Operator::Equal, job_id)
        .where("end_time_ms", Operator::GreaterOrEqual, after_ms);
    const Records found = records(reader, tasks, {"error_message"}, 1);
    return found.empty() ? "" : found[0].text("error_message");
  };
  for (const std::string& id : ids)
    add_dataset_rows(id, series_of_subject(reader, Library::Data, id, context.now_ms), context,
                     failed_task, rows);
}

void make_applications(Reader& reader, std::set<std::string> names, const LibraryContext& context,
                       LibraryRows& rows) {
  StateView view(reader);
  ServeController controller;
  std::map<std::string, std::vector<LibraryActor>> replicas;
  for (const bool live : {false, true}) {
    const Selection of_serve =
        with_liveness(Resource::Actors, live)
            .where("ray_namespace", Operator::Equal, std::string(kServeNamespace));
    for (LibraryActor& actor :
         read_actors(view, of_serve, live ? kMaxActorsRead : kEndedReplicasRead)) {
      controller.is_alive |= live && actor.name == "SERVE_CONTROLLER_ACTOR";
      const auto name = parse_replica_name(actor.name);
      if (name && live) names.insert(name->application);
      if (name) replicas[name->application].push_back(std::move(actor));
    }
  }
  for (const RecordedSeries& series :
       series_of_subject(reader, Library::Serve, "", context.now_ms)) {
    if (series.name == kControlLoopsMetric)
      controller.reported_ms = std::max(controller.reported_ms, series.changed_ms);
  }
  names.erase("");
  for (const std::string& name : names) {
    add_application_rows(name, series_of_subject(reader, Library::Serve, name, context.now_ms),
                         replicas[name], controller, context, rows);
  }
}

void make_runs(Reader& reader, const std::set<std::string>& ids, const RowInputs& inputs,
               LibraryRows& rows) {
  StateView view(reader);
  const LibraryContext& context = inputs.context;
  const auto workers =
      actors_by_pid(view, any_of(Resource::Actors, "class_name", {std::string(kRankClass)}));
  for (const std::string& id : ids) {
    const std::vector<LibraryActor> own =
        read_actors(view, any_of(Resource::Actors, "actor_id", {id}), 1);
    const Records calls = view.newest(any_of(Resource::Tasks, "actor_id", {id})
                                          .where("func_or_class_name", Operator::Equal,
                                                 fmt::format("{}.run", kTrainControllerClass)),
                                      {"last_state", "end_time_ms"}, 1);
    TrainController controller{own.empty() ? nullptr : own.data()};
    if (!calls.empty()) {
      controller.call_state = calls[0].text("last_state");
      controller.call_end_ms = calls[0].integer("end_time_ms");
    }
    // The call ends alike whether the run has failed or not, so its log must be read first.
    const auto read = inputs.files_read_ms.find(own.empty() ? "" : own[0].node_id);
    if (read != inputs.files_read_ms.end() && controller.call_end_ms > read->second)
      controller = {};
    const std::string name(
        text_of(member(context.records.get(std::string(kRunRecord) + id), "name")));
    add_run_rows(id, series_of_subject(reader, Library::Train, name, context.now_ms), controller,
                 workers, context, rows);
  }
}

void make_trials(Reader& reader, const std::set<std::string>& ids, const RowInputs& inputs,
                 LibraryRows& rows) {
  StateView view(reader);
  const std::set<std::int64_t> pids = pids_of_trials(ids, inputs.context.records);
  add_trial_rows(ids,
                 pids.empty() ? std::multimap<std::int64_t, LibraryActor>()
                              : actors_by_pid(view, any_of(Resource::Actors, "pid",
                                                           {pids.begin(), pids.end()})),
                 inputs.context, inputs.experiments_jobs, rows);
}

}  // namespace

LibrarySubjects unsettled_subjects(StateView& view) {
  LibrarySubjects subjects;
  const auto add = [&](const Selection& selection) {
    const ResourceSpec& spec = *selection.spec;
    for (const Record& row : view.oldest(selection, {spec.id_column}))
      subjects[*library_of(spec.resource)].insert(row.text(spec.id_column));
  };
  using enum Resource;
  for (const Resource resource : {Datasets, Applications, TrainRuns, Trials})
    add(with_liveness(resource, true));
  // An application's rates fall after its end, and a run's outcome may be reported after it.
  for (const Resource resource : {Applications, TrainRuns}) {
    add(Selection{&spec_of(resource)}.where("end_time_ms", Operator::Greater,
                                            view.now_ms() - 2 * kRecentWindowMs));
  }
  return subjects;
}

void make_library_rows(Reader& reader, Library library, std::set<std::string> subjects,
                       const RowInputs& inputs, LibraryRows& rows) {
  switch (library) {
    case Library::Data:
      return make_datasets(reader, subjects, inputs.context, rows);
    case Library::Serve:
      return make_applications(reader, std::move(subjects), inputs.context, rows);
    case Library::Train:
      return make_runs(reader, subjects, inputs, rows);
    case Library::Tune:
      return make_trials(reader, subjects, inputs, rows);
  }
}

}  // namespace rayscope
