#include "state/state_service.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "net/http/admission.h"
#include "state/id_resolver.h"

namespace rayscope {
namespace {

// The id that the selection asks for, if it is really a get.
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

// A task's id ends with its job's, and a job's namespace never changes.
bool knows_job_of(StateService& state, std::string_view task_id) {
  const std::size_t length = spec_of(Resource::Jobs).id_length;
  if (task_id.size() < length) return false;
  Selection drivers{&spec_of(Resource::Drivers)};
  drivers.where("job_id", Operator::Equal, std::string(task_id.substr(task_id.size() - length)));
  const auto found = state.stored(drivers, {"job_id"});
  return found && !found->empty();
}

void note_retired(Notes& notes, const Count& everything) {
  const std::int64_t retired = everything.retired.value_or(0);
  if (retired == 0) return;
  notes.lost["task_details_retired"] = retired;
  notes.warnings.push_back(
      fmt::format("{} older ended tasks are not included: only summaries by name, function, job, "
                  "state and error type still count them.",
                  format_count(retired)));
}

// A page of 10,000 rows takes tens of megabytes while it is made. A turn is taken only once the
// sources have answered, so that a silent node keeps nobody else waiting.
Result<AdmissionGate::Ticket> turn_to_read(Store& store, const Selection& everything,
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

Result<Answer<Page>> StateService::list(Query query, const QueryOptions& options) {
  std::vector<const Column*> used = query.columns;
  for (const SortKey& key : query.sort) used.push_back(key.column);
  TRY_ASSIGN(Prepared prepared, prepare(query.selection, used, options));
  TRY_ASSIGN(const auto turn,
             turn_to_read(store_, prepared.everything, prepared.by_id ? 0 : query.limit,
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
    const bool counts_retired = Reader::counts_retired(selection, {&by});
    answer.total = everything.stored + (counts_retired ? everything.retired.value_or(0) : 0);
    answer.content = summarize(reader, selection, by, answer.notes);
    if (!counts_retired) return note_retired(answer.notes, everything);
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
  TRY_ASSIGN(const auto turn,
             turn_to_read(store_, prepared.everything, kMaxLineageTasks, query_deadline(options)));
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
  if (options.resolve_ids)
    TRY(IdResolver(store_, sources_, options.deadline).resolve_filters(selection));
  const std::optional<std::string> id = single_id(selection);
  Prepared prepared{.everything = {&spec}, .by_id = id.has_value()};
  // Later pages read on in what the first page found, and say how that went.
  if (options.position.empty()) {
    TRY_ASSIGN(prepared.notes, id ? sources_.fetch(spec.resource, *id, options.deadline)
                                  : sources_.refresh(spec.resource, options.deadline));
    for (const Filter& filter : selection.filters) used.push_back(filter.column);
    const bool is_task_get = id && spec.resource == Resource::Tasks;
    if (std::ranges::any_of(used, needs_jobs) && !(is_task_get && knows_job_of(*this, *id)))
      TRY(sources_.refresh(Resource::Jobs, options.deadline));
    remember(spec.resource, prepared);
  } else {
    prepared.notes = recall(spec.resource);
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

void StateService::remember(Resource resource, const Prepared& prepared) {
  if (prepared.by_id) return;
  const std::scoped_lock lock(mutex_);
  latest_notes_[resource] = {Clock::now(), prepared.notes};
}

Notes StateService::recall(Resource resource) {
  const std::scoped_lock lock(mutex_);
  const auto found = latest_notes_.find(resource);
  if (found == latest_notes_.end()) return {};
  Notes notes = found->second.second;
  notes.age_ms += to_ms(Clock::now() - found->second.first);
  return notes;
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
  const auto read =
      std::make_shared<const std::vector<const Column*>>(columns_named(spec, columns));
  TRY_ASSIGN(Answer<Page> answer, get({{&spec}, *read}, id, {.deadline = deadline}));
  Records found;
  for (Row& row : answer.content.rows) found.emplace_back(read, std::move(row));
  return found;
}

Result<Notes> StateService::refresh(const std::vector<Resource>& resources, Deadline deadline) {
  std::vector<Result<Notes>> each(resources.size());
  in_parallel(resources.size(),
              [&](std::size_t i) { each[i] = sources_.refresh(resources[i], deadline); });
  Notes notes;
  for (const Result<Notes>& one : each) {
    if (!one) return one.error();
    notes.add(*one);
  }
  return notes;
}

}  // namespace rayscope
