#include "state/state_service.h"

#include <algorithm>
#include <filesystem>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "model/library.h"
#include "net/http/admission.h"
#include "state/logs/node_logs.h"
#include "state/query/id_resolver.h"
#include "state/sources/error_if_thrown.h"
#include "state/tasks/retired_tasks.h"
#include "state/tasks/unpushed_details.h"
#include "store/store.h"

namespace rayscope {
namespace {

constexpr const char* kWaitEvidenceFact = "task_waits";

// Returns the id if the selection asks for a single one, as a get does.
std::optional<std::string> single_id(const Selection& selection) {
  for (const Filter& filter : selection.filters) {
    const bool is_id =
        filter.column->name == selection.spec->id_column || filter.column->name == "submission_id";
    if (is_id && filter.op == Operator::Equal && filter.values.size() == 1)
      return std::string(text_in(filter.values[0]));
  }
  return std::nullopt;
}

bool asks_for_drivers(const Selection& selection) {
  return std::ranges::any_of(selection.filters, [](const Filter& filter) {
    return filter.op == Operator::Equal &&
           std::ranges::count(filter.values, Value("DRIVER_TASK")) > 0;
  });
}

bool needs_jobs(const Column* column) {
  return column->name == "ray_namespace" && column->has(column_flags::kComputed);
}

// A request for every column gets the figures that are stored. It must not wait for each node's
// agent, because a get is what callers use to learn quickly whether an actor is alive.
bool asks_for_process_figures(const ResourceSpec& spec, const std::vector<const Column*>& used) {
  const auto is_figure = [](const Column* column) { return column->has(column_flags::kOfProcess); };
  const auto in_spec =
      std::ranges::count_if(spec.columns, is_figure, [](const Column& column) { return &column; });
  return std::ranges::count_if(used, is_figure) >
         (used.size() >= spec.columns.size() ? in_spec : 0);
}

// A task's id ends with its job's id. A job's namespace never changes, so a job that is stored need
// not be read again.
bool knows_job_of(StateService& state, std::string_view task_id) {
  const std::size_t length = spec_of(Resource::Jobs).id_length;
  if (task_id.size() < length) return false;
  Selection drivers{&spec_of(Resource::Drivers)};
  drivers.where("job_id", Operator::Equal, std::string(task_id.substr(task_id.size() - length)));
  const auto found = state.stored(drivers, {"job_id"});
  return found && !found->empty();
}

// Limits how many large answers are built at once, because a page of 10,000 rows takes tens of
// megabytes. Call it after the sources have answered, so that a silent node keeps nobody else
// waiting.
Result<AdmissionGate::Ticket> ticket_for_large_read(Store& store, const Selection& everything,
                                                    std::int64_t limit, Deadline deadline) {
  constexpr std::int64_t kFewRows = 1000;
  static AdmissionGate few_at_once(2, 300, 1min);
  std::int64_t stored = 0;
  if (limit > kFewRows)
    TRY(store.read(deadline, [&](Reader& reader) { stored = reader.count(everything).stored; }));
  if (stored <= kFewRows) return AdmissionGate::Ticket();
  AdmissionGate::Ticket ticket = few_at_once.enter(deadline);
  if (ticket) return ticket;
  return Error{ErrorKind::Overloaded, "other large answers are being made. Try again shortly."};
}

// Leaves a query time to run when its sources have used up the timeout.
Deadline query_deadline(const QueryOptions& options) {
  return std::max(options.deadline, after(1s));
}

}  // namespace

bool StateService::has_ended() const {
  return store_.has_ended();
}

std::optional<std::string> StateService::recording_path() const {
  if (is_live()) return std::nullopt;
  std::error_code ignored;
  return std::filesystem::absolute(store_.path(), ignored).string();
}

Result<ClusterLifetime> StateService::lifetime() {
  TRY_ASSIGN(const ClusterEnding ending, stored_ending(store_));
  TRY_ASSIGN(Facts facts, store_.facts());
  return ClusterLifetime{integer_in(facts["started_ms"]), ending};
}

Result<std::int64_t> StateService::latest_ms() {
  std::int64_t latest_ms = 0;
  TRY(read(after(30s), [&](StateView& view) { latest_ms = view.now_ms(); }));
  return latest_ms;
}

// A time of day stands for its whole minute or second, on the last day on which the cluster saw it.
Status StateService::resolve_times_of_day(Selection& selection) {
  std::vector<Filter> ends;
  for (Filter& filter : selection.filters) {
    if (!has_time_of_day(filter)) continue;
    TRY_ASSIGN(const std::int64_t latest, latest_ms());
    const auto time = parse_time_span(text_in(filter.values.front()), unix_ms(), latest);
    if (!time) return invalid("{} is not a time.", quote(text_in(filter.values.front())));
    if (filter.op == Operator::Equal) {
      filter.op = Operator::GreaterOrEqual;
      ends.push_back({filter.column, Operator::LessOrEqual, {time->last_ms}});
    }
    filter.values = {filter.op == Operator::LessOrEqual ? time->last_ms : time->first_ms};
  }
  selection.filters.insert(selection.filters.end(), ends.begin(), ends.end());
  return {};
}

Result<Answer<Page>> StateService::list(Query query, const QueryOptions& options) {
  std::vector<const Column*> used = query.columns;
  for (const SortKey& key : query.sort) used.push_back(key.column);
  TRY_ASSIGN(Prepared prepared, prepare(query.selection, used, options));
  TRY_ASSIGN(const auto ticket,
             ticket_for_large_read(store_, prepared.everything, prepared.by_id ? 0 : query.limit,
                                   query_deadline(options)));
  Answer<Page> answer{.notes = std::move(prepared.notes)};
  Page& page = answer.content;
  Status paged;
  TRY(store_.read(query_deadline(options), [&](Reader& reader) {
    const Count everything = reader.count(prepared.everything);
    answer.total = page.total = everything.stored;
    const bool is_filtered = query.selection.filters.size() > prepared.everything.filters.size();
    page.matched = is_filtered ? reader.count(query.selection).stored : page.total;
    paged = pager_.read(reader, query, options.position, options.paging, page);
    if (!prepared.by_id || page.matched == 0) note_retired(answer.notes, everything);
  }));
  if (!paged) return paged.error();
  if (prepared.by_id && page.matched == 0 && answer.notes.partial()) {
    return Error{ErrorKind::Unavailable, answer.notes.unreachable.front()};
  }
  if (prepared.by_id && page.matched > 0 && query.selection.spec->resource == Resource::Tasks)
    answer.notes = {};
  return answer;
}

Result<Answer<Page>> StateService::get(Query query, std::string_view id, QueryOptions options) {
  const ResourceSpec& spec = *query.selection.spec;
  TRY_ASSIGN(query.selection.filters.emplace_back(),
             IdResolver(store_, sources_, options.deadline).resolve(spec, id));
  if (spec.resource == Resource::Tasks) query.sort = {{&spec.column("attempt_number")}};
  query.limit = kMaxPageRows;
  options.paging = false;
  TRY_ASSIGN(Answer<Page> answer, list(std::move(query), options));
  if (!answer.content.rows.empty()) return answer;
  return fail(ErrorKind::NotFound, "the cluster has no {} {}.{}", spec.singular, quote(id),
              answer.notes.lost.empty() ? "" : " It may be among those that were evicted.");
}

Result<Answer<Summary>> StateService::summary(Selection selection, const Column& by,
                                              const QueryOptions& options) {
  TRY_ASSIGN(Prepared prepared, prepare(selection, {&by}, options));
  Answer<Summary> answer{.notes = std::move(prepared.notes)};
  TRY(store_.read(query_deadline(options), [&](Reader& reader) {
    const Count everything = reader.count(prepared.everything);
    const bool counts_retired = reader.counts_retired(selection, {&by});
    answer.total = everything.stored + (counts_retired ? everything.retired.value_or(0) : 0);
    answer.content = summarize(reader, selection, by, answer.notes);
    const bool with_times = options.with_times && selection.spec->resource == Resource::Tasks;
    if (with_times) {
      add_task_times(reader, selection, answer.content);
      add_earlier_attempts(reader, selection, answer.content);
    }
    if (!counts_retired) return note_retired(answer.notes, everything);
    if (with_times) note_untimed_tasks(reader, answer.notes);
    std::vector<std::string_view> used = {by.name};
    for (const Filter& filter : selection.filters) used.push_back(filter.column->name);
    note_folded_counts(reader, used, answer.notes);
  }));
  const auto& groups = answer.content.groups;
  if (by.name == "call_site" && std::ranges::count(groups, "disabled", &SummaryGroup::key) > 0) {
    answer.notes.warnings.emplace_back(
        "Ray records where references are made only if it starts with "
        "RAY_record_ref_creation_sites=1.");
  }
  return answer;
}

Result<Answer<Lineage>> StateService::lineage(Selection tasks, LineageShape shape,
                                              const QueryOptions& options) {
  TRY_ASSIGN(Prepared prepared, prepare(tasks, {}, options));
  TRY(sources_.refresh(Resource::Actors, options.deadline));  // for their names
  TRY_ASSIGN(const auto ticket, ticket_for_large_read(store_, prepared.everything, kMaxLineageTasks,
                                                      query_deadline(options)));
  Answer<Lineage> answer{.notes = std::move(prepared.notes)};
  std::int64_t matched = 0;
  TRY(store_.read(query_deadline(options), [&](Reader& reader) {
    const Count everything = reader.count(prepared.everything);
    answer.total = everything.stored;
    note_retired(answer.notes, everything);
    matched = reader.count(tasks).stored;
    if (matched <= kMaxLineageTasks)
      answer.content = build_lineage(reader, tasks, shape, answer.notes);
  }));
  if (matched <= kMaxLineageTasks) return answer;
  return invalid(
      "{} tasks match, and a lineage tree takes up to {}. Filter them, by job for example.",
      format_count(matched), format_count(kMaxLineageTasks));
}

Result<StateService::Prepared> StateService::prepare(Selection& selection,
                                                     std::vector<const Column*> used,
                                                     const QueryOptions& options) {
  const ResourceSpec& spec = *selection.spec;
  if (options.resolve_ids) TRY(resolve_ids(selection, options.deadline));
  TRY(resolve_times_of_day(selection));
  const std::optional<std::string> id = single_id(selection);
  Prepared prepared{.everything = {&spec}, .by_id = id.has_value()};
  // Later pages continue in the data that the first page found, and repeat its notes.
  if (options.position.empty()) {
    const bool is_from_agents =
        spec.resource == Resource::Processes || comes_from_libraries(spec.resource);
    TRY_ASSIGN(prepared.notes,
               id ? sources_.fetch(spec.resource, *id, options.deadline)
                  : (is_from_agents ? sources_.refresh_patiently(spec.resource, options.deadline)
                                    : sources_.refresh(spec.resource, options.deadline)));
    for (const Filter& filter : selection.filters) used.push_back(filter.column);
    if (asks_for_process_figures(spec, used)) {
      TRY_ASSIGN(const Notes of_processes,
                 sources_.refresh_patiently(Resource::Processes, options.deadline));
      prepared.notes.add(of_processes);
    }
    const bool is_task_get = id && spec.resource == Resource::Tasks;
    if (std::ranges::any_of(used, needs_jobs) && !(is_task_get && knows_job_of(*this, *id)))
      TRY(sources_.refresh(Resource::Jobs, options.deadline));
    if (!id && std::ranges::any_of(used, is_task_detail)) {
      TRY_ASSIGN(const Notes of_details, sources_.refresh_task_details(options.deadline));
      prepared.notes.add(of_details);
    }
    save_first_page_notes(spec.resource, prepared);
  } else {
    prepared.notes = first_page_notes(spec.resource);
  }
  if (spec.resource == Resource::Tasks && !options.with_driver_tasks &&
      !(options.resolve_ids && (id || asks_for_drivers(selection)))) {
    prepared.everything.where("type", Operator::NotEqual, "DRIVER_TASK");
  }
  if (const auto& silent = prepared.notes.silent_nodes; !silent.empty()) {
    prepared.everything.filters.push_back(
        {&spec.column("node_id"), Operator::NotEqual, {silent.begin(), silent.end()}});
  }
  selection.filters.insert(selection.filters.end(), prepared.everything.filters.begin(),
                           prepared.everything.filters.end());
  return prepared;
}

void StateService::save_first_page_notes(Resource resource, const Prepared& prepared) {
  if (prepared.by_id) return;
  const MutexLock lock(mutex_);
  latest_notes_[resource] = {Clock::now(), prepared.notes};
}

Notes StateService::first_page_notes(Resource resource) {
  const MutexLock lock(mutex_);
  const auto found = latest_notes_.find(resource);
  if (found == latest_notes_.end()) return {};
  Notes notes = found->second.second;
  notes.age_ms += to_ms(Clock::now() - found->second.first);
  return notes;
}

Status StateService::resolve_ids(Selection& selection, Deadline deadline) {
  return IdResolver(store_, sources_, deadline).resolve_filters(selection);
}

Result<Notes> StateService::prepare_tasks(Selection& tasks, Deadline deadline) {
  TRY_ASSIGN(Prepared prepared, prepare(tasks, {}, {.deadline = deadline}));
  return std::move(prepared.notes);
}

Status StateService::read(Deadline deadline, const std::function<void(StateView&)>& use) {
  return store_.read(deadline, [&](Reader& reader) {
    StateView view(reader);
    use(view);
  });
}

Result<Records> StateService::stored(const Selection& selection,
                                     const std::vector<std::string_view>& columns,
                                     std::size_t limit) {
  Records found;
  TRY(store_.read(after(30s),
                  [&](Reader& reader) { found = records(reader, selection, columns, limit); }));
  return found;
}

Result<Records> StateService::find(Resource resource, std::string_view id,
                                   const std::vector<std::string_view>& columns,
                                   Deadline deadline) {
  const ResourceSpec& spec = spec_of(resource);
  const auto wanted =
      std::make_shared<const std::vector<const Column*>>(columns_named(spec, columns));
  TRY_ASSIGN(Answer<Page> answer, get({{&spec}, *wanted}, id, {.deadline = deadline}));
  Records found;
  for (Row& row : answer.content.rows) found.emplace_back(wanted, std::move(row));
  return found;
}

// Callers run this on threads of their own, where an exception would end the process.
Result<Notes> StateService::refresh(Resource resource, Deadline deadline) {
  return error_if_thrown([&] { return sources_.refresh(resource, deadline); });
}

Result<Notes> StateService::refresh(const std::vector<Resource>& resources, Deadline deadline) {
  std::vector<Result<Notes>> each(resources.size());
  in_parallel(resources.size(), [&](std::size_t i) { each[i] = refresh(resources[i], deadline); });
  Notes notes;
  for (const Result<Notes>& one : each) {
    if (!one) return one.error();
    notes.add(*one);
  }
  return notes;
}

NodeLogs StateService::logs() const {
  return {store_, sources_};
}

Status StateService::save_wait_evidence(const std::string& evidence) {
  if (evidence == saved_wait_evidence()) return {};
  return store_.set_facts({{kWaitEvidenceFact, evidence}});
}

std::string StateService::saved_wait_evidence() {
  auto facts = store_.facts();
  return facts ? std::string(text_in((*facts)[kWaitEvidenceFact])) : "";
}

}  // namespace rayscope
