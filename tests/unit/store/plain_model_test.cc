// The store's answers about tasks, beside those of a plain list of them.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <random>

#include "logs/scratch_folder.h"
#include "state/summary.h"
#include "store/blocks/packed_column.h"
#include "store/file/store_file.h"
#include "store/query/user_sql.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

using Random = std::mt19937_64;
using PlainTask = std::map<std::string_view, Value>;  // by column

const std::vector<std::string_view> kModelled = {
    "task_id",    "attempt_number",   "name",          "state",       "job_id",     "actor_id",
    "worker_pid", "creation_time_ms", "start_time_ms", "end_time_ms", "error_type", "retried",
    "live",       "duration_ms",      "superseded"};
constexpr std::int64_t kEndOfRecording = 9'000'000;

const ResourceSpec& task_spec() {
  return spec_of(Resource::Tasks);
}

std::int64_t below(Random& random, std::int64_t end) {
  return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(end));
}

// An attempt's events, in the parts in which its owner and its worker send them.
std::vector<TaskUpdate> events_of(Random& random, const std::string& id, int attempt, bool fails) {
  std::int64_t time = 1000 + below(random, 400'000);
  const auto entering = [&](std::size_t state) {
    TaskUpdate update{id, attempt, TaskSource::Pushed};
    update.transitions[state] = time += below(random, below(random, 9) == 0 ? 20'000 : 50);
    return update;
  };
  std::vector parts = {entering(kSubmitted), entering(kReady), entering(kSent), entering(kRunning),
                       entering(fails ? kFailed : kFinished)};
  auto& text = parts[0].text;
  text[TaskText::Name] = text[TaskText::Function] = fmt::format("f{}", below(random, 4));
  text[TaskText::JobId] = fmt::format("0{}000000", below(random, 2));
  text[TaskText::Type] = below(random, 4) == 0 ? "ACTOR_TASK" : "NORMAL_TASK";
  if (text[TaskText::Type] == "ACTOR_TASK")
    text[TaskText::ActorId] = fmt::format("{:032}", below(random, 300));
  parts[3].number[TaskNumber::WorkerPid] = below(random, 5);
  parts[3].spans = {{"task:execute", "{}", time, time + 1}};
  if (fails) parts[4].text[TaskText::ErrorType] = below(random, 3) == 0 ? "JOB_ENDED" : "NODE_DIED";
  // Some are still under way, and some parts of others never come.
  if (below(random, 6) == 0) parts.resize(1 + below(random, 4));
  if (below(random, 20) == 0) parts.erase(parts.begin() + below(random, std::ssize(parts)));
  return parts;
}

std::vector<TaskUpdate> any_events(Random& random) {
  std::vector<TaskUpdate> events;
  for (std::int64_t tasks = below(random, 4) == 0 ? 1200 : 40; tasks > 0; --tasks) {
    std::string id(24, '\xff');
    for (int i = below(random, 10) == 0 ? 8 : 0; i < 16; ++i) id[i] = static_cast<char>(random());
    for (int attempt = 0;; ++attempt) {
      const bool fails = below(random, 8) == 0;
      std::ranges::move(events_of(random, id, attempt, fails), std::back_inserter(events));
      if (!fails || below(random, 2) == 0) break;
    }
  }
  for (std::size_t repeats = events.size() / 5; repeats > 0; --repeats)
    events.push_back(events[random() % events.size()]);
  // Either in no order at all, or mostly in order with a few that are very late.
  for (std::size_t swaps = events.size() / (below(random, 2) == 0 ? 1 : 30); swaps > 0; --swaps)
    std::swap(events[random() % events.size()], events[random() % events.size()]);
  return events;
}

PlainTask plain_task(const TaskUpdate& whole, bool has_later_attempt, bool is_superseded) {
  const auto time = [](std::int64_t ms) { return ms != 0 ? Value(ms) : Value(); };
  const auto text = [&](TaskText::Field field) {
    return whole.text[field] ? Value(*whole.text[field]) : Value();
  };
  const std::int64_t start = whole.transitions[kRunning];
  const std::int64_t end = whole.transitions[kFinished] + whole.transitions[kFailed];
  const auto pid = whole.number[TaskNumber::WorkerPid];
  const char* ending = whole.transitions[kFailed] != 0 ? "FAILED" : "FINISHED";
  return {
      {"task_id", to_hex(whole.task_id)},
      {"attempt_number", whole.attempt},
      {"name", text(TaskText::Name)},
      {"state", end != 0 ? ending : "INTERRUPTED"},
      {"job_id", text(TaskText::JobId)},
      {"actor_id", text(TaskText::ActorId)},
      {"worker_pid", pid ? Value(*pid) : Value()},
      {"creation_time_ms", time(whole.transitions[kSubmitted])},
      {"start_time_ms", time(start)},
      {"end_time_ms", time(end)},
      {"error_type", text(TaskText::ErrorType)},
      {"retried", whole.text[TaskText::ErrorType] && has_later_attempt ? 1 : 0},
      {"superseded", is_superseded ? 1 : 0},
      {"sent", time(whole.transitions[kSent])},
      {"live", end == 0 ? 1 : 0},
      {"duration_ms", start != 0 ? Value((end != 0 ? end : kEndOfRecording) - start) : Value()}};
}

// The tasks whose definition came, newest first by when anything was first heard of them.
std::vector<PlainTask> plain_model(const std::vector<TaskUpdate>& events) {
  std::map<std::pair<std::string, int>, TaskUpdate> merged;
  std::vector<std::pair<std::string, int>> order;
  for (const TaskUpdate& event : events) {
    const auto [entry, is_new] = merged.try_emplace({event.task_id, event.attempt}, event);
    if (is_new) order.push_back(entry->first);
    TaskUpdate& whole = entry->second;
    for (std::size_t i = 0; i < event.text.size(); ++i)
      whole.text[i] = std::max(whole.text[i], event.text[i]);
    for (std::size_t i = 0; i < event.transitions.size(); ++i)
      whole.transitions[i] = std::max(whole.transitions[i], event.transitions[i]);
    whole.number = std::max(whole.number, event.number);
  }
  std::vector<PlainTask> tasks;
  for (const auto& key : order | std::views::reverse) {
    const auto is_listed = [](const TaskUpdate& task) {
      return task.text[TaskText::Type].has_value();
    };
    const auto later =
        std::ranges::subrange(merged.upper_bound(key), merged.upper_bound({key.first, INT_MAX})) |
        std::views::values;
    if (is_listed(merged[key]))
      tasks.push_back(
          plain_task(merged[key], !later.empty(), std::ranges::any_of(later, is_listed)));
  }
  return tasks;
}

bool passes(const PlainTask& task, const Filter& filter) {
  const Value& value = task.at(filter.column->name);
  const bool is_equal = std::ranges::count(filter.values, value) > 0;
  if (filter.op == Operator::Equal || filter.op == Operator::NotEqual)
    return is_equal == (filter.op == Operator::Equal);
  if (value == Value()) return false;
  if (is_equal) return filter.op == Operator::LessOrEqual || filter.op == Operator::GreaterOrEqual;
  return (value < filter.values[0]) ==
         (filter.op == Operator::Less || filter.op == Operator::LessOrEqual);
}

Query any_query(Random& random, const std::vector<PlainTask>& tasks) {
  const auto any_column = [&] {
    return &task_spec().column(kModelled[random() % kModelled.size()]);
  };
  Query query{{&task_spec()}, columns_named(task_spec(), kModelled), {}, 1 + below(random, 60)};
  for (std::int64_t filters = below(random, 3); filters > 0; --filters) {
    Filter filter{any_column(), static_cast<Operator>(below(random, 10) % 6)};
    const bool takes_many = filter.op == Operator::Equal || filter.op == Operator::NotEqual;
    for (std::int64_t values = takes_many ? 1 + below(random, 2) : 1; values > 0; --values)
      filter.values.push_back(tasks[random() % tasks.size()].at(filter.column->name));
    if (takes_many || filter.values[0] != Value()) query.selection.filters.push_back(filter);
  }
  for (std::int64_t keys = below(random, 3); keys > 0; --keys)
    query.sort.push_back({any_column(), below(random, 2) == 0});
  return query;
}

std::vector<Row> plain_page(std::vector<PlainTask> matches, const Query& query) {
  std::ranges::stable_sort(matches, [&](const PlainTask& a, const PlainTask& b) {
    for (const auto& [column, descending] : query.sort) {
      const Value& first = a.at(column->name);
      const Value& second = b.at(column->name);
      if (first == second) continue;
      if (first == Value() || second == Value()) return second == Value();
      return descending ? second < first : first < second;
    }
    return false;
  });
  std::vector<Row> rows;
  for (const PlainTask& task : matches | std::views::take(query.limit)) {
    Row& row = rows.emplace_back();
    for (const std::string_view column : kModelled) row.push_back(task.at(column));
  }
  return rows;
}

void check_times(const TaskTimes& times, const std::vector<PlainTask>& tasks) {
  std::vector<std::int64_t> runs;
  std::int64_t waited = 0;
  for (const PlainTask& task : tasks) {
    if (task.at("live") == Value(1)) continue;
    if (const auto ms = integer_in(task.at("duration_ms"))) runs.push_back(*ms);
    const std::int64_t sent =
        integer_in(task.at("sent")).value_or(*integer_in(task.at("end_time_ms")));
    waited += integer_in(task.at("start_time_ms")).value_or(sent) -
              *integer_in(task.at("creation_time_ms"));
  }
  std::ranges::sort(runs);
  RC_ASSERT(std::reduce(times.waits().begin(), times.waits().end()) == waited);
  RC_ASSERT(times.runs() == std::ssize(runs));
  RC_ASSERT(times.total_ms() == std::reduce(runs.begin(), runs.end()));
  if (runs.empty()) return;
  RC_ASSERT(*times.longest_ms() == runs.back());
  const std::int64_t median = runs[(runs.size() - 1) / 2];
  RC_ASSERT(std::abs(*times.quantile_ms(0.5) - median) <= median / 64);
}

void check_summary(Reader& reader, const Selection& selection, std::string_view by,
                   const std::vector<PlainTask>& matches) {
  Notes notes;
  Summary summary = summarize(reader, selection, task_spec().column(by), notes);
  add_task_times(reader, selection, summary);
  std::map<std::string, std::vector<PlainTask>> groups;
  for (const PlainTask& task : matches) {
    const auto number = integer_in(task.at(by));
    groups[number ? std::to_string(*number) : std::string(text_in(task.at(by)))].push_back(task);
  }
  RC_ASSERT(summary.groups.size() == groups.size());
  for (const SummaryGroup& group : summary.groups) {
    RC_ASSERT(group.count == std::ssize(groups[group.key]));
    check_times(*group.times, groups[group.key]);
  }
}

void check_steps(Reader& reader, const std::vector<PlainTask>& tasks) {
  std::map<std::int64_t, std::pair<std::int64_t, std::int64_t>> expected;
  for (const PlainTask& task : tasks) {
    const std::int64_t step = integer_in(task.at("end_time_ms")).value_or(0) / 64'000;
    if (task.at("state") == Value("FINISHED")) ++expected[step].first;
    if (task.at("error_type") == Value("NODE_DIED") && task.at("retried") == Value(0))
      ++expected[step].second;
  }
  decltype(expected) found;
  const auto steps = reader.kept_steps({&task_spec()}, 0);
  for (const TaskStep& step : *steps) {
    if (step.finished != 0) found[step.time_ms / 64'000].first += step.finished;
    if (step.failed != 0) found[step.time_ms / 64'000].second += step.failed;
  }
  RC_ASSERT(found == expected);
}

// Such counts take whole blocks without reading them.
void check_counts_of_ended(Random& random, Reader& reader, const std::vector<PlainTask>& tasks) {
  for (const char* name : {"f1", "another"}) {
    const Selection ended = Selection{&task_spec()}
                                .where("name", Operator::NotEqual, name)
                                .where("end_time_ms", Operator::Greater, below(random, 9000));
    RC_ASSERT(reader.count(ended).stored ==
              std::ranges::count_if(tasks, [&](const PlainTask& task) {
                return std::ranges::all_of(ended.filters, std::bind_front(passes, task));
              }));
  }
}

// Stores the events in batches, with a restart among them, and then ends the recording.
void record_events(Random& random, const std::string& path, std::span<const TaskUpdate> events,
                   std::optional<std::int64_t> keep) {
  // The tasks straddle two segments, or the point where the index of ids wraps around.
  const std::int64_t first_seq = (below(random, 2) == 0 ? 1 << 16 : 1 << 28) - below(random, 60);
  const Facts facts = {{"last_task_seq", first_seq}, {"last_seen_ms", kEndOfRecording}};
  auto store = *Store::open({path, false, facts});
  const std::int64_t largest_batch = std::ssize(events) / 8;
  while (!events.empty()) {
    const auto batch = events.first(std::min(std::ssize(events), 1 + below(random, largest_batch)));
    RC_ASSERT(store->apply(batch).has_value());
    events = events.subspan(batch.size());
    if (below(random, 15) != 0) continue;
    store.reset();
    store = *Store::open({path});
  }
  if (keep) RC_ASSERT(*store->trim(Resource::Tasks, *keep) > 0);
  RC_ASSERT(store
                ->change([](Connection& connection, TaskWriter&) {
                  thin_task_steps(connection, kEndOfRecording);
                })
                .has_value());
}

RC_GTEST_PROP(PlainModel, AgreesOnListsCountsAndSummaries, (unsigned seed)) {
  Random random(seed);
  const ScratchFolder folder;
  const std::vector<TaskUpdate> events = any_events(random);
  const std::vector<PlainTask> tasks = plain_model(events);
  record_events(random, folder / "a", events, std::nullopt);
  const auto store = *Store::open_to_read(folder / "a");
  RC_ASSERT(store
                ->read(after(1min),
                       [&](Reader& reader) {
                         for (int round = 0; round < 8; ++round) {
                           const Query query = any_query(random, tasks);
                           std::vector<PlainTask> matches;
                           std::ranges::copy_if(
                               tasks, std::back_inserter(matches), [&](const PlainTask& task) {
                                 return std::ranges::all_of(query.selection.filters,
                                                            std::bind_front(passes, task));
                               });
                           RC_ASSERT(reader.count(query.selection).stored == std::ssize(matches));
                           RC_ASSERT(reader.select(query).rows == plain_page(matches, query));
                           check_summary(reader, query.selection,
                                         round % 2 == 0 ? "name" : "worker_pid", matches);
                         }
                         check_counts_of_ended(random, reader, tasks);
                         check_steps(reader, tasks);
                       })
                .has_value());
  const auto counted = run_user_sql(*store, "SELECT count(*) FROM tasks", 1, after(1min));
  RC_ASSERT(counted->rows == std::vector<Row>{{std::ssize(tasks)}});
}

RC_GTEST_PROP(PlainModel, AgreesOnTotalsAfterRetention, (unsigned seed)) {
  Random random(seed);
  const ScratchFolder folder;
  const std::vector<TaskUpdate> events = any_events(random);
  const std::vector<PlainTask> tasks = plain_model(events);
  record_events(random, folder / "a", events, below(random, std::ssize(tasks)));
  RC_ASSERT((*Store::open_to_read(folder / "a"))
                ->read(after(1min),
                       [&](Reader& reader) {
                         check_summary(reader, {&task_spec()}, "name", tasks);
                         check_steps(reader, tasks);
                         RC_ASSERT(reader.count({&task_spec()}).stored ==
                                   std::ssize(records(reader, {&task_spec()}, {"state"})));
                       })
                .has_value());
}

RC_GTEST_PROP(PackedColumn, GivesBackEveryValue, (unsigned seed)) {
  Random random(seed);
  std::vector<std::int64_t> choices(1 + below(random, 400));
  const std::uint64_t base = random();
  const std::int64_t spread = below(random, 64);
  for (std::int64_t& choice : choices)
    choice = static_cast<std::int64_t>(base + (random() >> spread));
  if (below(random, 2) == 0) choices.front() = kNull;
  std::vector<std::int64_t> values(1 + below(random, kTasksPerStripe));
  for (std::int64_t& value : values) value = choices[random() % choices.size()];
  std::string bytes;
  pack_column(values, bytes);
  bytes.append(PackedColumn::kPadding, '\xff');
  std::string_view rest = bytes;
  PackedColumn column;
  RC_ASSERT(column.parse(rest, values.size()));
  RC_ASSERT(rest.size() == PackedColumn::kPadding);
  for (std::size_t row = 0; row < values.size(); ++row) RC_ASSERT(column[row] == values[row]);
}

}  // namespace
}  // namespace rayscope
