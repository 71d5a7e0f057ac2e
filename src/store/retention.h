#pragma once

#include "store/store.h"

namespace rayscope {

struct RetentionLimits {
  std::int64_t max_bytes = 0;
  std::int64_t oldest_ms = 0;  // Unix time
};

// Deletes from one recording until it is within the limits. Logs may have half of the room and
// series a tenth. Then go the details of finished tasks, and those of failed ones last.
Status enforce_retention(Store& store, const RetentionLimits& limits);

// For a store that is no recording.
Status drop_old_samples(Store& store);

}  // namespace rayscope
