#pragma once

#include <string_view>
#include <vector>

#include "model/resource.h"
#include "ray/gcs_client.h"
#include "ray/intake.h"

// The GCS's tables as rows. Where there is an `id`, an empty one reads the whole table; any other
// must be the bytes of a whole id, because the GCS aborts on one of the wrong length.
namespace rayscope {

struct TableRead {
  std::vector<Row> rows;
  Clock::duration gcs_time{};  // how long the GCS took to answer
};

Result<TableRead> read_actors(const GcsClient& gcs, const Intake& intake, std::string_view id,
                              Deadline deadline);
Result<TableRead> read_workers(const GcsClient& gcs, const Intake& intake, std::string_view id,
                               Deadline deadline);
Result<TableRead> read_placement_groups(const GcsClient& gcs, const Intake& intake,
                                        std::string_view id, Deadline deadline);
Result<TableRead> read_nodes(const GcsClient& gcs, const Intake& intake,
                             std::vector<NodeInfo>& nodes, Deadline deadline);
Result<TableRead> read_jobs(const GcsClient& gcs, const Intake& intake, std::vector<Row>& drivers,
                            Deadline deadline);

}  // namespace rayscope
