#pragma once

#include <memory>
#include <mutex>

#include "server/keeper.h"
#include "server/recording_mirror.h"
#include "server/server.h"
#include "server/store_folder.h"

namespace rayscope {

// All that the server holds for one run of one cluster.
struct Attached {
  std::unique_ptr<StoreFolder> scratch;
  std::unique_ptr<LiveCluster> cluster;
  std::unique_ptr<RecordingMirror> mirror;
  std::unique_ptr<Keeper> keeper;
};

// The server's hold on whichever cluster is at one GCS address.
class Attachment {
 public:
  explicit Attachment(ServerOptions options) : options_(std::move(options)) {}

  // Attaches anew if the cluster is another, or the store's file is gone. From one thread at a
  // time.
  Status check(Deadline deadline);
  // Never null once a check has succeeded.
  std::shared_ptr<Attached> current() const;
  // For a process that is about to end.
  void close();

 private:
  Status attach(Deadline deadline);
  Result<std::unique_ptr<Store>> open_store(const ClusterIdentity& identity,
                                            Attached& attached) const;
  Result<std::unique_ptr<Store>> open_native_store(const ClusterIdentity& identity,
                                                   Attached& attached) const;
  Result<std::unique_ptr<Store>> open_to_record(const ClusterIdentity& identity,
                                                const std::string& path, Attached& attached) const;

  const ServerOptions options_;
  mutable std::mutex mutex_;
  std::shared_ptr<Attached> attached_;
};

}  // namespace rayscope
