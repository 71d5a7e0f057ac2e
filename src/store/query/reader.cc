#include "store/query/reader.h"

#include <SQLiteCpp/Column.h>

#include <algorithm>

#include "base/text.h"
#include "store/blocks/task_scan.h"
#include "store/connection.h"
#include "store/query/task_select.h"
#include "store/schema.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxPageBytes = 64U << 20U;
constexpr std::size_t kMaxCachedTexts = 20'000;

std::string stored_list(const std::vector<ColumnSql>& columns) {
  std::string list;
  for (const ColumnSql& column : columns) list += column.stored + ", ";
  return list;
}

bool sorts_live_first(const Query& query) {
  return query.sort.size() == 1 && query.sort[0].column->name == "live" && query.sort[0].descending;
}

// The number that decides the order of tasks first, if it is one.
std::optional<TaskField::Field> field_to_rank_by(const Query& query) {
  if (query.sort.empty()) return std::nullopt;
  const std::string_view column = query.sort.front().column->name;
  if (column == "task_id") return TaskField::IdHead;
  const auto field = TaskField::of_column(column);
  return field && !TaskField::is_text(*field) ? field : std::nullopt;
}

// Nothing if the question needs SQL.
std::optional<std::vector<TaskGroup>> group_blocks(Connection& connection, WhereClause& where,
                                                   const std::vector<const Column*>& by,
                                                   std::size_t most_tasks) {
  if (where.whole_task_filter() == nullptr) return std::nullopt;
  std::vector<TaskField::Field> fields;
  for (const Column* column : by) {
    const auto field = TaskField::of_column(column->name);
    if (!field) return std::nullopt;
    fields.push_back(*field);
  }
  return group_tasks(connection, *where.whole_task_filter(), fields, most_tasks);
}

}  // namespace

Reader::Reader(Connection& connection, ViewTime view_time)
    : connection_(connection), view_time_(view_time) {
  connection.set_view_time(view_time);
}

bool Reader::counts_retired(const Selection& selection,
                            const std::vector<const Column*>& by) const {
  const auto is_counted = [&](const Column* column) {
    const std::string_view name = column->name;
    // The counts of format 1 do not tell earlier attempts apart.
    if (name == "retried" || name == "superseded") return connection_.has_task_blocks();
    return name == "ray_namespace" || name == "last_state" ||
           std::ranges::count(kCountedColumns, name) > 0;
  };
  return selection.spec->resource == Resource::Tasks && std::ranges::all_of(by, is_counted) &&
         std::ranges::all_of(selection.filters, is_counted, &Filter::column);
}

Count Reader::count(const Selection& selection) {
  const bool from_counts = counts_retired(selection, {});
  WhereClause where(connection_, selection, from_counts ? Searching::TaskCounts : Searching::Rows);
  if (const TaskFilter* filter = where.whole_task_filter())
    return {TaskScan(connection_, *filter).count()};
  // With no WHERE at all, SQLite counts by the page instead of by the row.
  SQLite::Statement statement(
      connection_.database(),
      from_counts
          ? "SELECT sum(stored) AS stored, sum(retired) AS retired FROM task_counts t WHERE " +
                where.sql()
          : fmt::format("SELECT count(*) AS stored FROM {} t {}", table_of(*selection.spec),
                        selection.filters.empty() ? "" : "WHERE " + where.sql()));
  where.bind(statement);
  statement.executeStep();
  Count count{statement.getColumn("stored").getInt64()};
  if (from_counts) count.retired = statement.getColumn("retired").getInt64();
  return count;
}

Rows Reader::select(const Query& query, std::int64_t matched, std::int64_t total,
                    std::optional<std::int64_t> before_seq) {
  const ResourceSpec& spec = *query.selection.spec;
  if (spec.resource == Resource::Tasks && !query.sort.empty() && !sorts_live_first(query))
    return fetch(query, order(query, query.limit));
  const std::vector<ColumnSql> columns = describe(spec, query.columns);
  // Walking in id order reads limit * total / matched rows; searching reads and sorts all matches.
  const bool by_id = !query.sort.empty() && query.sort[0].column->name == spec.id_column;
  const bool walk =
      by_id && !query.selection.mentions(spec.id_column) &&
      static_cast<double>(matched) * matched > static_cast<double>(query.limit) * total;

  std::vector<Selection> passes = {query.selection};
  std::string order = order_by(query, walk);
  if (sorts_live_first(query)) {
    // Two passes in the table's own order need no sort.
    passes = {Selection(query.selection).where("live", Operator::Equal, 1),
              Selection(query.selection).where("live", Operator::Equal, 0)};
    order = "ORDER BY t.seq DESC";
  }
  Rows page;
  page_bytes_ = 0;
  for (const Selection& pass : passes) {
    std::int64_t limit = query.limit - std::ssize(page.rows);
    // Past its last match, a pass would go on through all the other tasks.
    if (passes.size() > 1 && counts_retired(pass, {})) limit = std::min(limit, count(pass).stored);
    WhereClause where(connection_, pass, walk ? Searching::RowsInOrder : Searching::Rows);
    if (before_seq) where.keep_before(*before_seq);
    if (!append(page, spec, columns, where, fmt::format("{} LIMIT {}", order, limit))) break;
  }
  return page;
}

std::vector<std::int64_t> Reader::order(const Query& query, std::int64_t limit) {
  WhereClause where(connection_, query.selection);
  std::vector<std::int64_t> seqs;
  TaskFilter* const tasks = where.whole_task_filter();
  if (const auto field = tasks != nullptr ? field_to_rank_by(query) : std::nullopt) {
    const bool descending = query.sort.front().descending;
    // One more than is wanted shows whether the last has a tie.
    std::vector<RankedTask> ranked = rank_tasks(connection_, *tasks, *field, descending, limit + 1);
    const bool has_ties =
        std::ranges::adjacent_find(ranked, {}, &RankedTask::value) != ranked.end();
    ranked.resize(std::min<std::size_t>(ranked.size(), limit));
    if (!has_ties || (query.sort.size() == 1 && field != TaskField::IdHead)) {
      seqs.resize(ranked.size());
      std::ranges::transform(ranked, seqs.begin(), &RankedTask::seq);
      return seqs;
    }
    // SQL breaks the ties, among only the tasks that the first key leaves a chance.
    if (!ranked.empty() && std::ssize(ranked) == limit && ranked.back().value != kNull) {
      TaskCondition has_a_chance{.field = *field, .or_null = field == TaskField::IdHead};
      (descending ? has_a_chance.least : has_a_chance.most) = ranked.back().value;
      tasks->where(has_a_chance);
    }
  }
  SQLite::Statement statement(
      connection_.database(),
      fmt::format("SELECT t.seq FROM {} t WHERE {} {} LIMIT {}", table_of(*query.selection.spec),
                  where.sql(), order_by(query, true), limit));
  where.bind(statement);
  while (statement.executeStep()) seqs.push_back(statement.getColumn(0).getInt64());
  return seqs;
}

// Rows are read in the order in which they are stored, so that each block is read only once.
Rows Reader::fetch(const Query& query, std::span<const std::int64_t> seqs) {
  const ResourceSpec& spec = *query.selection.spec;
  Rows page;
  Rows stored;
  for (;; seqs = seqs.first(seqs.size() / 2)) {
    WhereClause where(connection_, query.selection, Searching::RowsInOrder);
    where.keep_only(seqs);
    stored = {};
    page_bytes_ = 0;
    if (append(stored, spec, describe(spec, query.columns), where, "ORDER BY t.seq")) break;
    page.cut_short = true;
  }
  for (const std::int64_t seq : seqs) {
    const auto found = std::ranges::lower_bound(stored.seqs, seq);
    if (found == stored.seqs.end() || *found != seq) continue;
    page.rows.push_back(std::move(stored.rows[found - stored.seqs.begin()]));
    page.seqs.push_back(seq);
  }
  page.places_read = std::ssize(seqs);
  return page;
}

void Reader::scan(const Selection& selection, const std::vector<const Column*>& columns,
                  const std::function<bool(Row&)>& visit, bool newest_first) {
  const std::vector<ColumnSql> described = describe(*selection.spec, columns);
  const WhereClause where(connection_, selection);
  SQLite::Statement statement(
      connection_.database(),
      fmt::format("SELECT {}t.seq FROM {} t WHERE {} ORDER BY t.seq {}", stored_list(described),
                  table_of(*selection.spec), where.sql(), newest_first ? "DESC" : ""));
  where.bind(statement);
  while (statement.executeStep()) {
    Row row = read_row(statement, described);
    if (!visit(row)) return;
  }
}

std::vector<Group> Reader::group(const Selection& selection, const std::vector<const Column*>& by,
                                 const Column* summed, std::int64_t limit) {
  const ResourceSpec& spec = *selection.spec;
  const bool from_counts = counts_retired(selection, by);
  WhereClause where(connection_, selection, from_counts ? Searching::TaskCounts : Searching::Rows);
  std::vector<Group> groups;
  if (auto of_tasks =
          group_blocks(connection_, where, by, std::numeric_limits<std::size_t>::max())) {
    std::ranges::stable_sort(*of_tasks, std::greater(), &TaskGroup::count);
    if (limit >= 0 && limit < std::ssize(*of_tasks)) of_tasks->resize(limit);
    for (const TaskGroup& found : *of_tasks) {
      Group& group = groups.emplace_back(Group{.count = found.count});
      for (std::size_t i = 0; i < by.size(); ++i)
        group.key.push_back(value_of(*TaskField::of_column(by[i]->name), found.key[i]));
    }
    return groups;
  }
  const std::vector<ColumnSql> columns = describe(spec, by);
  std::vector<std::string> positions;
  for (std::size_t i = 1; i <= by.size(); ++i) positions.push_back(std::to_string(i));
  SQLite::Statement statement(
      connection_.database(),
      fmt::format(
          "SELECT {}{} AS n, {} AS summed FROM {} t WHERE {} GROUP BY {} ORDER BY n DESC LIMIT {}",
          stored_list(columns), from_counts ? "sum(stored + retired)" : "count(*)",
          summed != nullptr ? fmt::format("sum(max(0, t.{}))", summed->name) : "0",
          from_counts ? "task_counts" : table_of(spec), where.sql(), join(positions, ", "), limit));
  where.bind(statement);
  while (statement.executeStep()) {
    groups.push_back({read_row(statement, columns), statement.getColumn("n").getInt64(),
                      statement.getColumn("summed").getInt64()});
  }
  return groups;
}

std::vector<ColumnSql> Reader::describe(const ResourceSpec& spec,
                                        const std::vector<const Column*>& columns) const {
  std::vector<ColumnSql> described;
  described.reserve(columns.size());
  for (const Column* column : columns) described.push_back(column_sql(spec, *column, view_time_));
  return described;
}

std::string Reader::order_by(const Query& query, bool use_indexes) const {
  const ResourceSpec& spec = *query.selection.spec;
  std::vector<std::string> terms;
  for (const SortKey& key : query.sort) {
    const ColumnSql column = column_sql(spec, *key.column, view_time_);
    const bool interned = column.encoding == ColumnSql::Encoding::Interned;
    const bool never_null = spec.resource == Resource::Tasks &&
                            std::ranges::count(spec.key_columns, key.column->name) > 0;
    terms.push_back(fmt::format("{}{}{}", use_indexes ? "" : "+",
                                interned ? column.readable() : column.stored,
                                key.descending ? " DESC" : (never_null ? "" : " NULLS LAST")));
  }
  terms.emplace_back("t.seq DESC");
  return "ORDER BY " + join(terms, ", ");
}

Row Reader::read_row(const SQLite::Statement& statement, const std::vector<ColumnSql>& columns) {
  Row row;
  row.reserve(columns.size());
  for (const ColumnSql& column : columns) {
    Value value = read_value(statement, static_cast<int>(row.size()));
    if (column.encoding == ColumnSql::Encoding::Binary) {
      value = to_hex(text_in(value));
    } else if (column.encoding == ColumnSql::Encoding::Interned) {
      const std::int64_t id = integer_in(value).value_or(0);
      value = id != 0 ? Value(text(id)) : Value();
    }
    row.push_back(std::move(value));
  }
  return row;
}

const std::string& Reader::text(std::int64_t id) {
  if (texts_.size() > kMaxCachedTexts) texts_.clear();
  const auto [entry, is_new] = texts_.try_emplace(id);
  if (is_new) entry->second = connection_.text_by_id(id);
  return entry->second;
}

Value Reader::value_of(TaskField::Field field, std::int64_t stored) {
  if (stored == kNull) return {};
  return TaskField::is_text(field) ? Value(text(stored)) : Value(stored);
}

bool Reader::append(Rows& page, const ResourceSpec& spec, const std::vector<ColumnSql>& columns,
                    const WhereClause& where, const std::string& order) {
  SQLite::Statement statement(
      connection_.database(),
      fmt::format("SELECT {}t.seq FROM {} t WHERE {} {}", stored_list(columns), table_of(spec),
                  where.sql(), order));
  where.bind(statement);
  while (statement.executeStep()) {
    page.cut_short = page_bytes_ > kMaxPageBytes;
    if (page.cut_short) return false;
    page.rows.push_back(read_row(statement, columns));
    page.seqs.push_back(statement.getColumn(static_cast<int>(columns.size())).getInt64());
    for (const Value& value : page.rows.back()) page_bytes_ += text_in(value).size();
  }
  return true;
}

std::int64_t Reader::count_dropped_tasks() {
  SQLite::Statement& statement =
      connection_.prepared("SELECT sum(stored + retired) FROM task_counts WHERE live = ?");
  statement.bind(1, kOutcomeUnknown);
  statement.executeStep();
  return statement.getColumn(0).getInt64();
}

std::int64_t Reader::count_thread_entries() {
  SQLite::Statement& statement = connection_.prepared(
      "SELECT sum(stored + retired) FROM task_counts WHERE type = 0 AND live = 1 AND "
      "(SELECT text FROM strings WHERE id = state) = 'NIL'");
  statement.executeStep();
  return statement.getColumn(0).getInt64();
}

Records records(Reader& reader, const Selection& selection,
                const std::vector<std::string_view>& columns, std::size_t limit) {
  const auto read =
      std::make_shared<const std::vector<const Column*>>(columns_named(*selection.spec, columns));
  Records found;
  reader.scan(selection, *read, [&](Row& row) {
    found.emplace_back(read, std::move(row));
    return found.size() < limit;
  });
  return found;
}

Records latest_records(Reader& reader, const Selection& selection,
                       const std::vector<std::string_view>& columns, std::size_t limit) {
  const auto read =
      std::make_shared<const std::vector<const Column*>>(columns_named(*selection.spec, columns));
  Records found;
  for (Row& row : reader.select({selection, *read, {}, static_cast<std::int64_t>(limit)}).rows)
    found.emplace_back(read, std::move(row));
  return found;
}

std::vector<Sample> Reader::sample_groups(const Selection& selection,
                                          const std::vector<const Column*>& by,
                                          std::size_t max_rows, std::size_t max_groups) {
  WhereClause where(connection_, selection);
  std::vector<Sample> samples;
  if (const auto of_tasks = group_blocks(connection_, where, by, max_rows)) {
    for (const TaskGroup& group : *of_tasks | std::views::take(max_groups))
      samples.push_back({group.first_seq, group.count});
    return samples;
  }
  SQLite::Statement statement(connection_.database(),
                              fmt::format("SELECT min(t.seq) AS first_seq, count(*) AS n FROM "
                                          "(SELECT * FROM {} t WHERE {} ORDER BY t.seq "
                                          "LIMIT {}) t GROUP BY {}NULL ORDER BY 1 LIMIT {}",
                                          table_of(*selection.spec), where.sql(), max_rows,
                                          stored_list(describe(*selection.spec, by)), max_groups));
  where.bind(statement);
  while (statement.executeStep())
    samples.push_back(
        {statement.getColumn("first_seq").getInt64(), statement.getColumn("n").getInt64()});
  return samples;
}

}  // namespace rayscope
