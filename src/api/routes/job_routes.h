#pragma once

#include "state/state_service.h"

namespace rayscope {

// By a whole job id or submission id, as it is now, with Ray's columns.
Result<Record> find_job_exactly(StateService& state, const std::string& id, Deadline deadline);

// As above, but a driver that was not submitted is an error.
Result<Record> find_submitted_job(StateService& state, const std::string& id, Deadline deadline);

}  // namespace rayscope
