#include "store/blocks/task_rows_module.h"

#include <sqlite3.h>

#include "base/format.h"
#include "store/blocks/task_scan.h"
#include "store/connection.h"
#include "store/tasks/packing.h"

namespace rayscope {
namespace {

// These columns come first, and those of module_fields() follow.
enum ModuleColumn : std::uint8_t {
  FilterColumn,
  IdColumn,
  TransitionsColumn,
  SpansColumn,
  SeqColumn
};

const std::vector<std::pair<std::string_view, TaskField::Field>>& module_fields() {
  static const auto kFields = [] {
    std::vector<std::pair<std::string_view, TaskField::Field>> fields;
    for (const std::string_view name : {"seq", "creation_time_ms", "start_time_ms", "end_time_ms"})
      fields.emplace_back(name, *TaskField::of_column(name));
    for (std::size_t field = TaskField::Attempt; field < TaskField::FirstTransition; ++field)
      fields.emplace_back(TaskField::name_of(field), TaskField::offset(TaskField::Seq, field));
    return fields;
  }();
  return kFields;
}

struct ModuleTable : sqlite3_vtab {
  Connection* connection = nullptr;
};

struct ModuleCursor : sqlite3_vtab_cursor {
  std::optional<TaskScan> scan;
  std::span<const TaskRef> tasks;  // the current one is first
};

ModuleCursor& cursor_of(sqlite3_vtab_cursor* cursor) {
  return *static_cast<ModuleCursor*>(cursor);
}

// An exception must not unwind through SQLite.
template <typename Work>
int as_result_code(sqlite3_vtab_cursor* cursor, const Work& work) {
  try {
    work();
    return SQLITE_OK;
  } catch (const std::exception& error) {
    sqlite3_free(cursor->pVtab->zErrMsg);
    cursor->pVtab->zErrMsg = sqlite3_mprintf("%s", error.what());
    const auto* from_sqlite = dynamic_cast<const SQLite::Exception*>(&error);
    return std::max(SQLITE_ERROR, from_sqlite != nullptr ? from_sqlite->getErrorCode() : 0);
  }
}

int connect_table(sqlite3* database, void* connection, int, const char* const*,
                  sqlite3_vtab** table, char**) {
  std::string columns = "filter HIDDEN, task_id BLOB, transitions BLOB, spans BLOB";
  for (const auto& [name, field] : module_fields()) columns += fmt::format(", {} INTEGER", name);
  const int code =
      sqlite3_declare_vtab(database, fmt::format("CREATE TABLE x ({})", columns).c_str());
  if (code == SQLITE_OK) *table = new ModuleTable{{}, static_cast<Connection*>(connection)};
  return code;
}

int plan_scan(sqlite3_vtab*, sqlite3_index_info* plan) {
  for (int i = 0; i < plan->nConstraint; ++i) {
    const auto& constraint = plan->aConstraint[i];
    if (constraint.iColumn != FilterColumn || constraint.op != SQLITE_INDEX_CONSTRAINT_EQ ||
        constraint.usable == 0)
      continue;
    plan->aConstraintUsage[i] = {.argvIndex = 1, .omit = 1};
    break;
  }
  ScanOrder order = ScanOrder::OldestFirst;
  if (plan->nOrderBy == 1 && plan->aOrderBy[0].iColumn == SeqColumn) {
    if (plan->aOrderBy[0].desc != 0) order = ScanOrder::NewestFirst;
    plan->orderByConsumed = 1;
  }
  plan->idxNum = static_cast<int>(order);
  // So that a join scans the tasks once, and searches the other table for each.
  plan->estimatedRows = 1'000'000;
  plan->estimatedCost = 1e8;
  return SQLITE_OK;
}

int start_scan(sqlite3_vtab_cursor* base, int order, const char*, int count,
               sqlite3_value** arguments) {
  return as_result_code(base, [&] {
    ModuleCursor& cursor = cursor_of(base);
    Connection& connection = *static_cast<ModuleTable*>(base->pVtab)->connection;
    cursor.tasks = {};
    cursor.scan.emplace(
        connection,
        count > 0 ? connection.task_filter(sqlite3_value_int64(arguments[0])) : TaskFilter(),
        static_cast<ScanOrder>(order));
    cursor.tasks = cursor.scan->next();
  });
}

int advance_scan(sqlite3_vtab_cursor* base) {
  ModuleCursor& cursor = cursor_of(base);
  cursor.tasks = cursor.tasks.subspan(1);
  if (!cursor.tasks.empty()) return SQLITE_OK;
  return as_result_code(base, [&] { cursor.tasks = cursor.scan->next(); });
}

int read_column(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  const TaskRef& task = cursor_of(base).tasks.front();
  if (column >= SeqColumn) {
    const std::int64_t value = task[module_fields()[column - SeqColumn].second];
    if (value != kNull) sqlite3_result_int64(context, value);
    return SQLITE_OK;
  }
  return as_result_code(base, [&] {
    std::string bytes;
    if (column == IdColumn) bytes = id_of(task).bytes();
    if (column == TransitionsColumn) bytes = pack_transitions(transitions_of(task));
    if (column == SpansColumn) bytes = task.spans();
    sqlite3_result_blob64(context, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
  });
}

// Without xCreate, the table exists on every connection, and is in no file's schema.
constexpr sqlite3_module kTaskRowsModule = {
    .xConnect = connect_table,
    .xBestIndex = plan_scan,
    .xDisconnect =
        [](sqlite3_vtab* table) {
          delete static_cast<ModuleTable*>(table);
          return SQLITE_OK;
        },
    .xOpen =
        [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
          *cursor = new ModuleCursor();
          return SQLITE_OK;
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete &cursor_of(cursor);
          return SQLITE_OK;
        },
    .xFilter = start_scan,
    .xNext = advance_scan,
    .xEof = [](sqlite3_vtab_cursor* cursor) { return cursor_of(cursor).tasks.empty() ? 1 : 0; },
    .xColumn = read_column,
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* rowid) {
          *rowid = cursor_of(cursor).tasks.front()[TaskField::Seq];
          return SQLITE_OK;
        },
};

}  // namespace

void add_task_rows_module(Connection& connection) {
  sqlite3_create_module(connection.database().getHandle(), "task_rows", &kTaskRowsModule,
                        &connection);
}

}  // namespace rayscope
