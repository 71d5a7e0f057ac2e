#pragma once

#include <memory>
#include <mutex>

#include "server/background_jobs.h"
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
};

// The server's hold on whichever cluster is at one GCS address.
class ClusterConnection {
 public:
  explicit ClusterConnection(ServerOptions options) : options_(std::move(options)) {}

  // Attaches anew if the cluster is another, or the store's file is gone. From one thread at a
  // time.
  Status check(Deadline deadline);
  // Never null once a check has succeeded.
  std::shared_ptr<ClusterSession> current() const;
  // For a process that is about to end.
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
  mutable std::mutex mutex_;
  std::shared_ptr<ClusterSession> session_;
};

}  // namespace rayscope
