#pragma once

#include "ray/gcs/gcs_client.h"

namespace rayscope {

class Store;

// How a recorded cluster ended. Only a server that ran on its head node can tell.
enum class ClusterEnding : std::uint8_t {
  Unknown,  // it may still be running
  Stopped,
  GcsDied,
  CutOff,  // the server was killed too, before it could store the ending
  // Its head stopped uploading to the archive. It was killed, or can no longer reach the archive.
  UploadStopped,
};

inline bool was_killed(ClusterEnding ending) {
  return ending == ClusterEnding::GcsDied || ending == ClusterEnding::CutOff;
}

// The server on a head node stores CutOff when it starts, and the observed ending when it is told
// to stop.
Status store_ending(Store& store, ClusterEnding ending);
ClusterEnding observe_ending(const GcsClient& gcs, const std::string& session_dir);
// Returns Unknown while the recording is still being written.
Result<ClusterEnding> stored_ending(Store& store);

}  // namespace rayscope
