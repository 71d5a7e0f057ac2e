#pragma once

#include <string_view>

// What a store's facts say about its archive.

namespace rayscope {

// In a live recording.

// Why its latest rows are not in the archive. Empty if they are.
inline constexpr const char* kUploadProblemFact = "upload_problem";
// When it went on from a copy. The archive may have rows that the copy lacked, so it is a new run.
inline constexpr const char* kResumedFromCopyFact = "resumed_from_copy_ms";
// Set for good once a server has written it with --show-env-vars.
inline constexpr const char* kShowsEnvVarsFact = "shows_env_vars";

// In the local copy of an archived run.

inline constexpr const char* kChainStartFact = "chain_start";
inline constexpr const char* kLastSegmentFact = "last_segment";
// A warning for each answer, if the copy lacks the run's latest rows. Otherwise it is empty.
inline constexpr const char* kCopyWarningFact = "copy_warning";
// Why the copy ends before the recording did: one of the next two, or empty.
inline constexpr const char* kCopyGapFact = "copy_gap";
inline constexpr std::string_view kGapOfSilence = "silence";
inline constexpr std::string_view kGapOfDamage = "damage";

}  // namespace rayscope
