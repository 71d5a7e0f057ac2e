#pragma once

#include <memory>
#include <mutex>

#include "server/store_folder.h"
#include "state/live_cluster.h"

namespace rayscope {

// The server's hold on whichever cluster is at one GCS address.
class Attachment {
 public:
  Attachment(Address gcs, SourceOptions options)
      : gcs_(std::move(gcs)), options_(std::move(options)) {}

  // Attaches anew if the cluster is not the one last seen. From one thread at a time.
  Status check(Deadline deadline);
  // Never null once a check has succeeded.
  std::shared_ptr<LiveCluster> cluster() const;
  // Deletes the scratch store. For a process that is about to end.
  void abandon();

 private:
  struct Attached {
    std::unique_ptr<StoreFolder> folder;
    std::shared_ptr<LiveCluster> cluster;
  };

  Status attach(Deadline deadline);

  const Address gcs_;
  const SourceOptions options_;
  mutable std::mutex mutex_;
  std::shared_ptr<Attached> attached_;
};

}  // namespace rayscope
