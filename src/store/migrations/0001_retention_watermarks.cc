// Retention notes how far it has deleted, so that a task which the GCS reports again is not counted
// twice. Format 1 noted one end time for finished tasks and one for all failed tasks. Format 2
// keeps abandoned tasks apart from other failures, and also notes a creation time for each kind.

#include "store/connection.h"
#include "store/migrations/migration.h"

namespace rayscope {
namespace {

void split_retention_watermarks(Connection& connection) {
  connection.execute(
      "INSERT INTO facts SELECT 'retired_abandoned_until_ms', value FROM facts "
      "WHERE name = 'retired_failed_until_ms' ON CONFLICT DO NOTHING;"
      // A task is created before it ends, so the end time is also a bound on the creation time.
      "INSERT INTO facts SELECT replace(name, '_until_ms', '_created_until_ms'), value FROM facts "
      "WHERE name IN ('retired_finished_until_ms', 'retired_abandoned_until_ms', "
      "'retired_failed_until_ms') ON CONFLICT DO NOTHING");
}

const RegisterMigration kRetentionWatermarks("0001_retention_watermarks",
                                             {.upgrade = split_retention_watermarks});

}  // namespace
}  // namespace rayscope
