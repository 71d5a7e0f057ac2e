#pragma once

#include "doctor/rules.h"
#include "state/state_service.h"

// What a server's checks have found, read back from the store.

namespace rayscope {

// Checks that followed each other and lacked the same data.
struct CheckRun {
  std::int64_t first_ms = 0;
  std::int64_t last_ms = 0;
  Unchecked unchecked;
};

Row check_row(const CheckRun& run);

struct PastDiagnosis {
  std::int64_t time_ms = 0;
  Diagnosis diagnosis;
};

// The findings of that time, each with the evidence that it had then. `time` is what
// parse_time_span() takes. Fails if no check was made near it.
Result<PastDiagnosis> diagnosis_at(StateService& state, std::string_view time, Deadline deadline);

// What the latest check found. Nothing if there has been none.
Result<std::optional<PastDiagnosis>> latest_diagnosis(StateService& state, Deadline deadline);

}  // namespace rayscope
