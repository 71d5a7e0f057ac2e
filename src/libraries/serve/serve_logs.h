#pragma once

#include "libraries/log_zone.h"
#include "libraries/record_book.h"

// Reads Serve's logs, as text or as JSON. They have the errors, of which its metrics have only
// counts.

namespace rayscope {

// A replica and its controller may be on different nodes, so each has a record of its own.
inline constexpr std::string_view kReplicaRecord = "replica/";
inline constexpr std::string_view kReplicaLogRecord = "replica_log/";
inline constexpr std::string_view kDeploymentRecord = "deployment/";
inline constexpr std::string_view kApplicationRecord = "application/";

void read_serve_controller_log(std::string_view lines, const LogZone& zone, RecordBook& records);
void read_replica_log(const std::string& file_name, std::string_view lines, RecordBook& records);

}  // namespace rayscope
