#include "store/task_writer.h"

#include <SQLiteCpp/Column.h>

#include "base/counters.h"
#include "base/text.h"
#include "store/connection.h"

namespace rayscope {
namespace {

LossCounter retired_tasks(
    "task_details_retired",
    "Ended task attempts whose rows were deleted to bound the store. Summaries still count them.");

const std::string& merged_columns() {
  static const std::string kColumns =
      fmt::format("{}, {}, transitions, spans, pushed, inferred, dropped",
                  join(TaskText::kColumns, ", "), join(TaskNumber::kColumns, ", "));
  return kColumns;
}

// ?1 is the row's seq. An update leaves the id and its index alone.
std::string save_sql(bool is_new) {
  const std::string columns =
      merged_columns() + ", state, live, creation_time_ms, start_time_ms, end_time_ms";
  std::vector<std::string> places;
  for (std::size_t i = 0; i < split(columns, ',').size(); ++i)
    places.push_back(fmt::format("?{}", i + 4));
  if (is_new) {
    return fmt::format(
        "INSERT INTO task_rows (seq, task_id, attempt_number, {}) VALUES (?1, ?2, ?3, {})", columns,
        join(places, ", "));
  }
  return fmt::format("UPDATE task_rows SET ({}) = ({}) WHERE seq = ?1", columns,
                     join(places, ", "));
}

std::string_view blob_of(const SQLite::Column& column) {
  const auto* bytes = static_cast<const char*>(column.getBlob());
  return {bytes, static_cast<std::size_t>(column.getBytes())};
}

void bind_blob(SQLite::Statement& statement, int index, std::string_view bytes) {
  statement.bind(index, bytes.data(), static_cast<int>(bytes.size()));
}

std::string retired_fact(std::size_t state) {
  return fmt::format("retired_{}_until_ms", to_lower(kTaskStateNames[state]));
}

}  // namespace

void TaskWriter::apply(std::span<const TaskUpdate> updates, TaskCensus* census) {
  const std::int64_t last_seq_before = fact("last_task_seq");
  std::int64_t last_seq = last_seq_before;
  for (const TaskUpdate& update : updates) {
    auto [seq, before] = load(update);
    StoredTask task = before;
    task.merge(intern(update));
    apply_repr_name(task);
    const bool is_new = seq == 0;
    const bool is_first_news = update.source == TaskSource::Pushed && update.text[TaskText::Type];
    if (is_new && !is_first_news && was_retired(task)) continue;
    if (is_new) seq = ++last_seq;
    if (is_new || task != before) {
      save(seq, update, task, is_new);
      if (!is_new) count(before, -1);
      count(task, 1);
    }
    if (census != nullptr && !task.ended()) census->unfinished.insert(seq);
  }
  if (last_seq != last_seq_before) set_fact("last_task_seq", last_seq);
  flush_counts();
}

TaskCensus TaskWriter::begin_census() {
  return {.last_seq_before = fact("last_task_seq")};
}

void TaskWriter::end_census(const TaskCensus& census) {
  SQLite::Statement& unfinished =
      connection_.prepared("SELECT seq FROM task_rows WHERE live = 1 AND NOT pushed AND seq <= ?");
  unfinished.bind(1, census.last_seq_before);
  std::vector<std::string> vanished;
  while (unfinished.executeStep()) {
    const std::int64_t seq = unfinished.getColumn(0).getInt64();
    if (!census.unfinished.contains(seq)) vanished.push_back(std::to_string(seq));
  }
  if (!vanished.empty()) remove_where(fmt::format("seq IN ({})", join(vanished, ",")), false);
}

std::int64_t TaskWriter::retire(std::int64_t keep) {
  SQLite::Database& database = connection_.database();
  const std::int64_t stored = database.execAndGet("SELECT sum(stored) FROM task_counts").getInt64();
  if (stored <= keep) return 0;
  // A tenth more than needed, because each round scans the table.
  const std::int64_t wanted = stored - keep + keep / 10;
  std::int64_t retired = 0;
  for (const std::size_t state : {kFinished, kFailed}) {
    const std::string in_state = fmt::format("state = {}", strings_.intern(kTaskStateNames[state]));
    const std::int64_t until =
        database
            .execAndGet(fmt::format("SELECT max(end_time_ms) FROM (SELECT end_time_ms FROM "
                                    "task_rows WHERE {} ORDER BY end_time_ms LIMIT {})",
                                    in_state, wanted - retired))
            .getInt64();
    if (until == 0) continue;
    retired += retire_until(state, until);
    if (retired > 0) break;  // a failure goes only when no finished task is left
  }
  retired += remove_where(fmt::format("live = {}", kOutcomeUnknown), true);
  if (retired > 0) collect_strings();
  return retired;
}

void TaskWriter::retire_older(std::int64_t unix_ms) {
  if (fact("retired_by_age_until_ms") >= unix_ms) return;
  set_fact("retired_by_age_until_ms", unix_ms);
  if (retire_until(kFinished, unix_ms) + retire_until(kFailed, unix_ms) > 0) collect_strings();
}

std::int64_t TaskWriter::retire_until(std::size_t state, std::int64_t unix_ms) {
  retired_until_[state] = std::max(unix_ms, fact(retired_fact(state)));
  set_fact(retired_fact(state), *retired_until_[state]);
  const std::int64_t retired =
      remove_where(fmt::format("state = {} AND end_time_ms <= {}",
                               strings_.intern(kTaskStateNames[state]), unix_ms),
                   true);
  retired_tasks.add(retired);
  return retired;
}

void TaskWriter::forget() {
  strings_.forget();
  count_changes_.clear();
  retired_until_ = {};
}

StoredTask TaskWriter::intern(const TaskUpdate& update) {
  StoredTask task{.number = update.number,
                  .transitions = update.transitions,
                  .pushed = update.source == TaskSource::Pushed,
                  .inferred = update.source == TaskSource::Inferred,
                  .dropped = update.source == TaskSource::Dropped};
  for (std::size_t i = 0; i < task.text.size(); ++i) {
    if (update.text[i]) task.text[i] = strings_.intern(*update.text[i]);
  }
  const std::string own_id = update.spans.empty() ? "" : to_hex(update.task_id);
  for (const ProfileSpan& span : update.spans) {
    task.spans.push_back({span.end_ns, span.start_ns, strings_.intern(span.name),
                          strings_.intern(replace_all(span.extra_json, own_id, kOwnIdMark))});
  }
  return task;
}

TaskWriter::Found TaskWriter::load(const TaskUpdate& update) {
  static const std::string kSql = fmt::format(
      "SELECT seq, {} FROM task_rows WHERE task_id = ? AND attempt_number = ?", merged_columns());
  SQLite::Statement& statement = connection_.prepared(kSql);
  bind_blob(statement, 1, update.task_id);
  statement.bind(2, update.attempt);
  Found found;
  if (!statement.executeStep()) return found;
  int index = 0;
  found.seq = statement.getColumn(index++).getInt64();
  for (std::int64_t& text : found.task.text) text = statement.getColumn(index++).getInt64();
  for (auto& number : found.task.number) number = integer_in(read_value(statement, index++));
  found.task.transitions = unpack_transitions(blob_of(statement.getColumn(index++)));
  found.task.spans = unpack_spans(blob_of(statement.getColumn(index++)));
  found.task.pushed = statement.getColumn(index++).getInt() != 0;
  found.task.inferred = statement.getColumn(index++).getInt() != 0;
  found.task.dropped = statement.getColumn(index).getInt() != 0;
  statement.reset();
  return found;
}

void TaskWriter::save(std::int64_t seq, const TaskUpdate& update, const StoredTask& task,
                      bool is_new) {
  static const std::array<std::string, 2> kSql = {save_sql(false), save_sql(true)};
  SQLite::Statement& statement = connection_.prepared(kSql[is_new ? 1 : 0]);
  int index = 1;
  const auto bind_or_null = [&](std::int64_t value) {
    value != 0 ? statement.bind(index++, value) : statement.bind(index++);
  };
  statement.bind(index++, seq);
  bind_blob(statement, index++, update.task_id);
  statement.bind(index++, update.attempt);
  for (const std::int64_t text : task.text) bind_or_null(text);
  for (const auto& number : task.number)
    number ? statement.bind(index++, *number) : statement.bind(index++);
  bind_blob(statement, index++, pack_transitions(task.transitions));
  bind_blob(statement, index++, pack_spans(task.spans));
  statement.bind(index++, task.pushed ? 1 : 0);
  statement.bind(index++, task.inferred ? 1 : 0);
  statement.bind(index++, task.dropped ? 1 : 0);
  statement.bind(index++, strings_.intern(kTaskStateNames[task.state()]));
  statement.bind(index++, task.liveness());
  bind_or_null(task.transitions[kSubmitted]);
  bind_or_null(task.transitions[kRunning]);
  bind_or_null(task.ended() ? task.transitions[task.state()] : 0);
  statement.exec();
}

// As in Ray, an actor that defines __repr__ lends it to its unnamed calls.
void TaskWriter::apply_repr_name(StoredTask& task) {
  auto& text = task.text;
  if (text[TaskText::ActorReprName] == 0 || text[TaskText::Name] != text[TaskText::Function] ||
      text[TaskText::Type] != strings_.intern("ACTOR_TASK")) {
    return;
  }
  const std::string function = connection_.text_by_id(text[TaskText::Function]);
  text[TaskText::Name] = strings_.intern(fmt::format(
      "{}.{}", connection_.text_by_id(text[TaskText::ActorReprName]), split(function, '.').back()));
}

// The GCS may still hold a task that was retired here; taking it in again would count it twice.
bool TaskWriter::was_retired(const StoredTask& task) {
  if (!task.ended()) return false;
  auto& until = retired_until_[task.state()];
  if (!until) until = fact(retired_fact(task.state()));
  return task.transitions[task.state()] <= *until;
}

void TaskWriter::count(const StoredTask& task, std::int64_t change) {
  const auto& text = task.text;
  count_changes_[{text[TaskText::Name], text[TaskText::Function], text[TaskText::Type],
                  text[TaskText::JobId], text[TaskText::ErrorType],
                  strings_.intern(kTaskStateNames[task.state()]), task.liveness()}] += change;
}

void TaskWriter::flush_counts() {
  static const std::string kAdd =
      "INSERT INTO task_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0) "
      "ON CONFLICT DO UPDATE SET stored = stored + excluded.stored";
  static const std::string kPrune =
      fmt::format("DELETE FROM task_counts WHERE {} = ? AND stored = 0 AND retired = 0",
                  join(kCountedColumns, " = ? AND "));
  for (const auto& [key, change] : count_changes_) {
    if (change == 0) continue;
    SQLite::Statement& add = connection_.prepared(kAdd);
    SQLite::Statement& prune = connection_.prepared(kPrune);
    int index = 1;
    for (const std::int64_t part : key) {
      add.bind(index, part);
      prune.bind(index++, part);
    }
    add.bind(index, change);
    add.exec();
    if (change < 0) prune.exec();
  }
  count_changes_.clear();
}

std::int64_t TaskWriter::remove_where(const std::string& condition, bool retiring) {
  connection_.execute(fmt::format(
      "INSERT INTO task_counts SELECT ifnull({0}, 0), -count(*), {1} FROM task_rows WHERE {2} "
      "GROUP BY {3} ON CONFLICT DO UPDATE SET stored = stored + excluded.stored, "
      "retired = retired + excluded.retired;"
      "DELETE FROM task_counts WHERE stored = 0 AND retired = 0",
      join(kCountedColumns, ", 0), ifnull("), retiring ? "count(*)" : "0", condition,
      join(kCountedColumns, ", ")));
  return connection_.database().exec("DELETE FROM task_rows WHERE " + condition);
}

void TaskWriter::collect_strings() {
  SQLite::Database& database = connection_.database();
  std::vector<bool> used(database.execAndGet("SELECT max(id) FROM strings").getInt64() + 1);
  const auto mark = [&](const std::string& sql, bool first_is_spans) {
    SQLite::Statement statement(database, sql);
    while (statement.executeStep()) {
      for (int i = first_is_spans ? 1 : 0; i < statement.getColumnCount(); ++i) {
        used.at(statement.getColumn(i).getInt64()) = true;
      }
      if (!first_is_spans) continue;
      for (const StoredSpan& span : unpack_spans(blob_of(statement.getColumn(0)))) {
        used.at(span.name) = used.at(span.extra) = true;
      }
    }
  };
  mark(fmt::format("SELECT spans, {} FROM task_rows", join(TaskText::kColumns, ", ")), true);
  mark(fmt::format("SELECT {} FROM task_counts", join(kCountedColumns, ", ")), false);
  for (std::size_t id = kInterruptedId + 1; id < used.size(); ++id) {
    if (used[id]) continue;
    SQLite::Statement& remove = connection_.prepared("DELETE FROM strings WHERE id = ?");
    remove.bind(1, static_cast<std::int64_t>(id));
    remove.exec();
  }
  strings_.forget();
}

std::int64_t TaskWriter::fact(const std::string& name) {
  SQLite::Statement& statement = connection_.prepared("SELECT value FROM facts WHERE name = ?");
  statement.bind(1, name);
  return statement.executeStep() ? statement.getColumn(0).getInt64() : 0;
}

void TaskWriter::set_fact(const std::string& name, std::int64_t value) {
  SQLite::Statement& statement = connection_.prepared("INSERT OR REPLACE INTO facts VALUES (?, ?)");
  statement.bind(1, name);
  statement.bind(2, value);
  statement.exec();
}

}  // namespace rayscope
