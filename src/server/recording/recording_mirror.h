#pragma once

#include <optional>
#include <string>

#include "base/outage_log.h"
#include "base/pacer.h"
#include "base/periodic.h"
#include "store/store.h"

namespace rayscope {

// Keeps a copy of a live recording, which is on a local disk, at its proper place on a network
// disk. Each copy is a whole file that is never changed, so any host may read or delete it.
class RecordingMirror {
 public:
  RecordingMirror(Store& store, std::string destination);

  // Ends the recording, and moves it to its place.
  void finish();

 private:
  Clock::duration step();
  Status move_abandoned_recordings() const;

  Store& store_;
  const std::string destination_;
  OutageLog outage_{"copy the recording to the history folder"};
  Pacer pacer_{20};
  std::optional<Periodic> thread_;
};

// Restores the live file from its copy, if only the copy is left, so that a server can continue it.
Status fetch_mirrored(const std::string& destination, const std::string& live_path);

}  // namespace rayscope
