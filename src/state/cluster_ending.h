#pragma once

#include "ray/gcs/gcs_client.h"
#include "store/store.h"

namespace rayscope {

// How a recorded cluster came to its end. Only a server on its head can tell.
enum class ClusterEnding : std::uint8_t {
  Unknown,  // it may even live on
  Stopped,
  GcsDied,
  CutOff,  // the server was killed with it, and could say nothing
};

inline bool was_killed(ClusterEnding ending) {
  return ending == ClusterEnding::GcsDied || ending == ClusterEnding::CutOff;
}

// A head's server stores CutOff when it starts, and the truth when it is told to end.
Status store_ending(Store& store, ClusterEnding ending);
ClusterEnding observe_ending(const GcsClient& gcs, const std::string& session_dir);
// Unknown while the recording goes on.
Result<ClusterEnding> stored_ending(Store& store);

}  // namespace rayscope
