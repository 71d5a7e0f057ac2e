#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "base/result.h"
#include "store/migrations/schema_diff.h"

// A recording that any release wrote opens in every later release.
//
// A server that resumes an older recording upgrades the file in one transaction. A reader never
// changes or copies the file: it sees the older tables through temporary views.
//
// New tables, columns and indexes need no migration step, because both paths find them by comparing
// the file with create_schema(). Anything else needs one: a rename, a removal, a new type or
// constraint, or data that must be rewritten. A step is one file in this folder that defines a
// RegisterMigration, with a test in tests/unit/store/migration_test.cc.

namespace rayscope {

class Connection;

// Raise this at the first change of schema after a release, and add a recording of the released
// format to tests/history/formats.
inline constexpr std::uint32_t kFormatVersion = 2;

// A step runs before the missing tables and columns are added. It must name only what the file has
// by then, and must not call code that follows the current schema.
struct MigrationStep {
  // Changes the file. It runs once, inside the upgrade's transaction.
  void (*upgrade)(Connection&) = nullptr;
  // Creates TEMP views that show a file without this step as if it had it. This may be null if the
  // step changes nothing that readers see.
  void (*add_views)(Connection&) = nullptr;
  // Runs once the file has the current schema, and so may use the current code. It moves in the
  // data that `upgrade` has set aside. This may be null.
  void (*finish)(Connection&) = nullptr;
};

// Steps run in the order of their names. A file lists the names of the steps that it has had, so a
// name must never change.
using MigrationSteps = std::map<std::string, MigrationStep>;
const MigrationSteps& migration_steps();

// Before this step, a file has a row for each task in the table task_rows.
inline constexpr const char* kTaskBlocksStep = "0002_task_blocks";

// Nothing refers to a step's file. It is linked because its folder compiles as one unit.
struct RegisterMigration {
  RegisterMigration(const char* name, MigrationStep step);
};

// The differences between one file and the current format. `path` is for error messages.
class Migration {
 public:
  Migration(Connection& connection, std::string path,
            const MigrationSteps& steps = migration_steps());

  // Fails if a newer rayscope wrote the file, or if it lacks a table that every format has.
  Status check() const;
  // Brings the file to the current format, completely or not at all. It must be in WAL mode.
  Status upgrade();
  // Makes the file read as the current format until the connection's transaction is rolled back.
  void add_views();

 private:
  bool is_needed() const;

  Connection& connection_;
  const std::string path_;
  const MigrationSteps& steps_;
  const std::int64_t format_;
  const StoredSchema schema_;
  std::set<std::string> applied_;
};

// Marks a file that create_schema() has just filled as being of the current format.
void mark_as_current(Connection& connection, const MigrationSteps& steps = migration_steps());

Status check_format(const std::string& path, std::int64_t format);

}  // namespace rayscope
