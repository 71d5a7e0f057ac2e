#include "store/query/reader.h"

#include <SQLiteCpp/Column.h>

#include <algorithm>

#include "base/text.h"
#include "store/connection.h"
#include "store/query/where_clause.h"
#include "store/schema.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxPageBytes = 64U << 20U;
constexpr std::size_t kMaxCachedTexts = 20'000;

bool is_counted(const Column* column) {
  return column->name == "ray_namespace" || column->name == "last_state" ||
         std::ranges::count(kCountedColumns, column->name) > 0;
}

std::string stored_list(const std::vector<ColumnSql>& columns) {
  std::string list;
  for (const ColumnSql& column : columns) list += column.stored + ", ";
  return list;
}

bool sorts_live_first(const Query& query) {
  return query.sort.size() == 1 && query.sort[0].column->name == "live" && query.sort[0].descending;
}

}  // namespace

Reader::Reader(Connection& connection, ViewTime view_time)
    : connection_(connection), view_time_(view_time) {}

bool Reader::counts_retired(const Selection& selection, const std::vector<const Column*>& by) {
  return selection.spec->resource == Resource::Tasks && std::ranges::all_of(by, is_counted) &&
         std::ranges::all_of(selection.filters, is_counted, &Filter::column);
}

Count Reader::count(const Selection& selection) {
  const bool from_counts = counts_retired(selection, {});
  const WhereClause where(connection_, selection, view_time_,
                          from_counts ? Indexes::Any : Indexes::OfRarestValue);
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
  const std::vector<ColumnSql> columns = describe(spec, query.columns);
  // Walking in id order reads limit * total / matched rows; searching reads and sorts all matches.
  const bool by_id = !query.sort.empty() && query.sort[0].column->name == spec.id_column;
  const bool walk =
      by_id && !query.selection.mentions(spec.id_column) &&
      static_cast<double>(matched) * matched > static_cast<double>(query.limit) * total;

  std::vector<Selection> passes = {query.selection};
  std::string order =
      (before_seq ? fmt::format("AND t.seq < {} ", *before_seq) : "") + order_by(query, walk);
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
    const WhereClause where(connection_, pass, view_time_,
                            walk ? Indexes::None : Indexes::OfRarestValue);
    SQLite::Statement statement(
        connection_.database(),
        fmt::format("SELECT {}t.seq FROM {} t WHERE {} {} LIMIT {}", stored_list(columns),
                    table_of(spec), where.sql(), order, limit));
    where.bind(statement);
    while (statement.executeStep()) {
      if (!append(page, statement, columns)) return page;
    }
  }
  return page;
}

std::vector<std::int64_t> Reader::order(const Query& query, std::int64_t limit) {
  const WhereClause where(connection_, query.selection, view_time_);
  SQLite::Statement statement(
      connection_.database(),
      fmt::format("SELECT t.seq FROM {} t WHERE {} {} LIMIT {}", table_of(*query.selection.spec),
                  where.sql(), order_by(query, true), limit));
  where.bind(statement);
  std::vector<std::int64_t> seqs;
  while (statement.executeStep()) seqs.push_back(statement.getColumn(0).getInt64());
  return seqs;
}

Rows Reader::fetch(const Query& query, std::span<const std::int64_t> seqs) {
  const std::vector<ColumnSql> columns = describe(*query.selection.spec, query.columns);
  const WhereClause where(connection_, query.selection, view_time_, Indexes::None);
  std::vector<std::string> places;
  for (const std::int64_t seq : seqs) places.push_back(std::to_string(seq));
  // CROSS JOIN makes SQLite go through the list in its order.
  SQLite::Statement statement(connection_.database(),
                              fmt::format("SELECT {}t.seq FROM json_each('[{}]') wanted CROSS JOIN "
                                          "{} t ON t.seq = wanted.value WHERE {}",
                                          stored_list(columns), join(places, ","),
                                          table_of(*query.selection.spec), where.sql()));
  where.bind(statement);
  Rows page;
  page_bytes_ = 0;
  while (statement.executeStep() && append(page, statement, columns)) {
  }
  return page;
}

void Reader::scan(const Selection& selection, const std::vector<const Column*>& columns,
                  const std::function<bool(Row&)>& visit) {
  const std::vector<ColumnSql> described = describe(*selection.spec, columns);
  const WhereClause where(connection_, selection, view_time_);
  SQLite::Statement statement(
      connection_.database(),
      fmt::format("SELECT {}t.seq FROM {} t WHERE {} ORDER BY t.seq", stored_list(described),
                  table_of(*selection.spec), where.sql()));
  where.bind(statement);
  while (statement.executeStep()) {
    Row row = read_row(statement, described);
    if (!visit(row)) return;
  }
}

std::vector<Group> Reader::group(const Selection& selection, const std::vector<const Column*>& by,
                                 const Column* summed, std::int64_t limit) {
  const ResourceSpec& spec = *selection.spec;
  const std::vector<ColumnSql> columns = describe(spec, by);
  const bool from_counts = counts_retired(selection, by);
  const WhereClause where(connection_, selection, view_time_,
                          from_counts ? Indexes::Any : Indexes::OfRarestValue);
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
  std::vector<Group> groups;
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
      if (texts_.size() > kMaxCachedTexts) texts_.clear();
      const auto [entry, is_new] = texts_.try_emplace(id);
      if (is_new) entry->second = connection_.text_by_id(id);
      value = id != 0 ? Value(entry->second) : Value();
    }
    row.push_back(std::move(value));
  }
  return row;
}

bool Reader::append(Rows& page, const SQLite::Statement& statement,
                    const std::vector<ColumnSql>& columns) {
  page.cut_short = page_bytes_ > kMaxPageBytes;
  if (page.cut_short) return false;
  page.rows.push_back(read_row(statement, columns));
  page.seqs.push_back(statement.getColumn(static_cast<int>(columns.size())).getInt64());
  for (const Value& value : page.rows.back()) page_bytes_ += text_in(value).size();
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
  const WhereClause where(connection_, selection, view_time_);
  SQLite::Statement statement(connection_.database(),
                              fmt::format("SELECT min(t.seq) AS first_seq, count(*) AS n FROM "
                                          "(SELECT * FROM {} t WHERE {} ORDER BY t.seq "
                                          "LIMIT {}) t GROUP BY {}NULL ORDER BY 1 LIMIT {}",
                                          table_of(*selection.spec), where.sql(), max_rows,
                                          stored_list(describe(*selection.spec, by)), max_groups));
  where.bind(statement);
  std::vector<Sample> samples;
  while (statement.executeStep())
    samples.push_back(
        {statement.getColumn("first_seq").getInt64(), statement.getColumn("n").getInt64()});
  return samples;
}

}  // namespace rayscope
