#pragma once

#include "base/clock.h"
#include "base/result.h"
#include "model/column.h"
#include "ray/gcs/gcs_client.h"
#include "state/notes.h"
#include "store/store.h"

namespace rayscope {

// Keeps the store up to date for the state service.
class Sources {
 public:
  virtual ~Sources() = default;

  virtual const ClusterIdentity& identity() const = 0;
  // Null for a recording.
  virtual const GcsClient* gcs() const = 0;
  // Makes the resource's rows as current as the cluster can afford.
  virtual Result<Notes> refresh(Resource resource, Deadline deadline) = 0;
  // The same, but waits for a new read of a large table, which refresh() does not.
  virtual Result<Notes> refresh_patiently(Resource resource, Deadline deadline) {
    return refresh(resource, deadline);
  }
  // Makes the rows with this id current, or fails.
  virtual Result<Notes> fetch(Resource resource, std::string_view id, Deadline deadline) = 0;
};

// Adds what the store knows that it lacks of the resource.
Status note_stored_losses(Store& store, Resource resource, Deadline deadline, Notes& notes);

// For an answer from the kept counts of tasks that uses these columns: adds how many of the
// tasks no longer have them.
void note_folded_counts(Reader& reader, const std::vector<std::string_view>& columns, Notes& notes);

}  // namespace rayscope
