#include "store/replica/segment_replay.h"

#include <absl/cleanup/cleanup.h>

#include <optional>

#include "base/compression.h"
#include "store/replica/raw_statement.h"
#include "store/replica/row_encoding.h"
#include "store/replica/segment_format.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMostSchemaStatements = 1000;

// Allows what CREATE TABLE and CREATE INDEX need, and nothing that runs a query or opens a file.
int allow_only_tables(void*, int action, const char* first, const char*, const char* schema,
                      const char*) {
  if (schema != nullptr && std::string_view(schema) != "main") return SQLITE_DENY;
  const bool writes_schema = (action == SQLITE_INSERT || action == SQLITE_UPDATE) &&
                             std::string_view(first) == "sqlite_master";
  return writes_schema || action == SQLITE_CREATE_TABLE || action == SQLITE_CREATE_INDEX ||
                 action == SQLITE_REINDEX || action == SQLITE_READ
             ? SQLITE_OK
             : SQLITE_DENY;
}

// Whether the copy's own disk is at fault, or time ran out, rather than what was applied to it.
bool is_fault_of_the_copy(const SQLite::Exception& error) {
  const int code = error.getErrorCode();
  return code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_NOMEM ||
         code == SQLITE_CANTOPEN || code == SQLITE_BUSY || code == SQLITE_INTERRUPT;
}

std::string patched_row(ValueReader& values, const RawStatement& select) {
  values.bind_all(select.get());
  if (!select.step()) throw_malformed_rows();
  auto row = decompress_checked(values.text(), select.values());
  select.reset();
  if (!row) throw_malformed_rows();
  return *std::move(row);
}

}  // namespace

SegmentReplay::SegmentReplay(Connection& connection)
    : connection_(connection), tables_(replicated_tables(connection)) {}

Status SegmentReplay::apply(std::string_view segment) {
  TRY_ASSIGN(const std::string records, decompress_checked(segment));
  return apply_records(records);
}

Status SegmentReplay::apply_records(std::string_view records) {
  try {
    ValueReader values(records);
    if (values.integer() > kSegmentVersion)
      return Error{ErrorKind::Unsupported, "a newer rayscope wrote it. Upgrade rayscope."};
    read_records(values);
    return {};
  } catch (const SQLite::Exception& error) {
    if (is_fault_of_the_copy(error)) throw;
    return invalid("{}", error.what());
  }
}

// Each sweep begins with the schema, which does not change within a chain.
void SegmentReplay::read_schema(ValueReader& values) {
  const std::int64_t format = values.integer();
  const std::int64_t count = values.integer();
  if (count > kMostSchemaStatements || format < 1 || format > INT32_MAX) throw_malformed_rows();
  std::vector<std::string_view> statements;
  while (std::ssize(statements) < count) statements.push_back(values.text());
  if (!tables_.empty()) return;
  {
    sqlite3* database = connection_.database().getHandle();
    sqlite3_set_authorizer(database, allow_only_tables, nullptr);
    const absl::Cleanup allow_all = [&] { sqlite3_set_authorizer(database, nullptr, nullptr); };
    for (const std::string_view sql : statements) {
      if (!sql.starts_with("CREATE ")) throw_malformed_rows();
      RawStatement(connection_, sql).step();
    }
  }
  connection_.execute(fmt::format("PRAGMA user_version = {}", format));
  tables_ = replicated_tables(connection_);
}

void SegmentReplay::read_records(ValueReader& values) {
  std::optional<RawStatement> put;
  std::optional<RawStatement> remove;
  std::optional<RawStatement> select;
  const auto run = [](const std::optional<RawStatement>& statement, ValueReader& parameters) {
    if (!statement) throw_malformed_rows();
    parameters.bind_all(statement->get());
    statement->step();
    statement->reset();
  };
  while (!values.is_at_end()) {
    const std::int64_t kind = values.integer();
    const auto is = [&](RecordKind known) { return kind == static_cast<std::int64_t>(known); };
    if (is(RecordKind::Row)) {
      run(put, values);
    } else if (is(RecordKind::Patched) && select) {
      const std::string row = patched_row(values, *select);
      ValueReader its_values(row);
      run(put, its_values);
    } else if (is(RecordKind::Deleted)) {
      run(remove, values);
    } else if (is(RecordKind::Table)) {
      const auto table = tables_.find(values.text());
      if (table == tables_.end()) throw_malformed_rows();
      put.emplace(connection_, table->second.put);
      select.emplace(connection_, table->second.select_one);
      remove.emplace(connection_, table->second.remove);
    } else if (is(RecordKind::Schema)) {
      read_schema(values);
    } else {
      throw_malformed_rows();
    }
  }
}

}  // namespace rayscope
