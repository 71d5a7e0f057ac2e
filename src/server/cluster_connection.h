#pragma once

#include <memory>

#include "base/mutex.h"
#include "server/background_jobs.h"
#include "server/recording/archiving.h"
#include "server/recording/recording_mirror.h"
#include "server/recording/store_folder.h"
#include "server/server.h"

namespace rayscope {

// All that the server holds for one run of one cluster.
struct ClusterSession {
  std::unique_ptr<StoreFolder> scratch;
  std::unique_ptr<LiveCluster> cluster;
  std::unique_ptr<RecordingMirror> mirror;
  std::unique_ptr<BackgroundJobs> jobs;
  std::unique_ptr<Archiving> archiving;
};

// Keeps the server attached to whichever cluster is at one GCS address.
class ClusterConnection {
 public:
  explicit ClusterConnection(ServerOptions options) : options_(std::move(options)) {}

  // Starts a new session if another cluster has taken the address, or if the store's file is gone.
  // Call it from one thread at a time.
  Status check(Deadline deadline);
  // Never null once a check has succeeded.
  std::shared_ptr<ClusterSession> current() const;
  // Finishes the recording. Call it just before the process exits.
  void close();

 private:
  Status attach(Deadline deadline);
  Result<std::unique_ptr<Store>> open_store(const ClusterIdentity& identity,
                                            ClusterSession& session) const;
  Result<std::unique_ptr<Store>> open_native_store(const ClusterIdentity& identity,
                                                   ClusterSession& session) const;
  Result<std::unique_ptr<Store>> open_to_record(const ClusterIdentity& identity,
                                                const std::string& path,
                                                ClusterSession& session) const;

  const ServerOptions options_;
  mutable Mutex mutex_;
  std::shared_ptr<ClusterSession> session_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
