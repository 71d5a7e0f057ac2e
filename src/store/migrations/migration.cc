#include "store/migrations/migration.h"

#include <array>

#include "store/connection.h"

namespace rayscope {
namespace {

// A file without one of these is damaged, and not merely older.
constexpr std::array kTablesOfEveryFormat = {
    "facts",         "strings",           "task_counts",
    "state_changes", "node_series",       "resource_series",
    "object_series", "log_folders",       "log_files",
    "log_chunks",    "actor_rows",        "object_rows",
    "node_rows",     "worker_rows",       "placement_group_rows",
    "job_rows",      "runtime_env_rows",  "cluster_event_rows",
    "driver_rows",   "usage_figure_rows", "probe_rows",
    "vital_rows",    "autoscaler_rows"};

MigrationSteps& registered_steps() {
  static MigrationSteps steps;
  return steps;
}

}  // namespace

const MigrationSteps& migration_steps() {
  return registered_steps();
}

RegisterMigration::RegisterMigration(const char* name, MigrationStep step) {
  registered_steps().emplace(name, step);
}

Migration::Migration(Connection& connection, std::string path, const MigrationSteps& steps)
    : connection_(connection),
      path_(std::move(path)),
      steps_(steps),
      format_(connection.number("PRAGMA user_version")),
      schema_(read_schema(connection)) {
  if (!schema_.tables.contains("migrations")) return;
  SQLite::Statement& names = connection.prepared("SELECT name FROM main.migrations");
  while (names.executeStep()) applied_.insert(names.getColumn("name").getString());
}

Status Migration::check() const {
  TRY(check_format(path_, format_));
  for (const std::string& name : applied_) {
    if (!steps_.contains(name))
      return invalid("{} was written by a newer rayscope. Upgrade rayscope.", path_);
  }
  std::vector needed(kTablesOfEveryFormat.begin(), kTablesOfEveryFormat.end());
  if (applied_.contains(kTaskBlocksStep)) {
    needed.insert(needed.end(), {"task_blocks", "task_block_data", "task_postings"});
  } else {
    needed.push_back("task_rows");
  }
  for (const char* table : needed) {
    if (!schema_.tables.contains(table))
      return invalid("{} is damaged: it has no table {}. It was left as it is.", path_, table);
  }
  return {};
}

bool Migration::is_needed() const {
  return format_ < kFormatVersion || applied_.size() < steps_.size() ||
         !sql_to_complete_schema(connection_).empty();
}

Status Migration::upgrade() {
  if (!is_needed()) return {};
  try {
    connection_.execute("BEGIN IMMEDIATE");
    for (const auto& [name, step] : steps_) {
      if (!applied_.contains(name)) step.upgrade(connection_);
    }
    connection_.reset_statements();
    connection_.execute(sql_to_complete_schema(connection_));
    for (const auto& [name, step] : steps_) {
      if (step.finish != nullptr && !applied_.contains(name)) step.finish(connection_);
    }
    connection_.reset_statements();
    mark_as_current(connection_, steps_);
    connection_.execute("COMMIT");
  } catch (const SQLite::Exception& error) {
    connection_.reset_statements();
    connection_.database().tryExec("ROLLBACK");
    if (is_damage(error)) throw;
    return fail(ErrorKind::Unavailable,
                "cannot upgrade {} from format {}: {}. Nothing in it was lost, and it can still be "
                "read.",
                path_, format_, error.what());
  }
  // An older rayscope looks for the format in the file's header, and not in its write-ahead log.
  connection_.database().tryExec("PRAGMA wal_checkpoint(TRUNCATE)");
  return {};
}

void Migration::add_views() {
  for (const auto& [name, step] : steps_) {
    if (step.add_views != nullptr && !applied_.contains(name)) step.add_views(connection_);
  }
  connection_.execute(sql_to_view_as_current(connection_, schema_));
}

void mark_as_current(Connection& connection, const MigrationSteps& steps) {
  for (const auto& [name, step] : steps) {
    SQLite::Statement& add = connection.prepared("INSERT OR IGNORE INTO migrations VALUES (?)");
    add.bind(1, name);
    add.exec();
  }
  connection.execute(fmt::format("PRAGMA user_version = {}", kFormatVersion));
}

Status check_format(const std::string& path, std::int64_t format) {
  if (format <= kFormatVersion) return {};
  return invalid("{} has format {}, and this rayscope reads up to {}. Upgrade rayscope.", path,
                 format, kFormatVersion);
}

}  // namespace rayscope
