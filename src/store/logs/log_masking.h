#pragma once

#include "base/clock.h"
#include "model/log.h"

namespace rayscope {

class Connection;
class Store;

// Masks a stored chunk together with those that share a line with it, as a secret may lie across
// them.
void mask_stored_chunk(Connection& connection, std::int64_t id, const LogMask& mask);

// Does the same for every chunk that was stored since `since_ms`, the latest first.
Status mask_stored_logs(Store& store, std::int64_t since_ms, const LogMask& mask,
                        Deadline deadline);

}  // namespace rayscope
