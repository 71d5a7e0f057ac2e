#pragma once

#include <memory>
#include <string>

#include "state/live_sources.h"
#include "state/state_service.h"

namespace rayscope {

// A store, its sources and the service over them, for one run of one cluster.
class LiveCluster {
 public:
  // An empty `store_path` keeps the store in memory.
  static Result<std::shared_ptr<LiveCluster>> open(std::shared_ptr<const GcsClient> gcs,
                                                   ClusterIdentity identity,
                                                   const std::string& store_path,
                                                   const SourceOptions& options) {
    TRY_ASSIGN(auto store, Store::open(store_path));
    return std::make_shared<LiveCluster>(std::move(store), std::move(gcs), std::move(identity),
                                         options);
  }

  LiveCluster(std::unique_ptr<Store> store, std::shared_ptr<const GcsClient> gcs,
              ClusterIdentity identity, const SourceOptions& options)
      : store_(std::move(store)),
        gcs_(std::move(gcs)),
        sources_(*store_, gcs_, std::move(identity), options),
        service_(*store_, sources_) {}

  const GcsClient& gcs() const { return *gcs_; }
  LiveSources& sources() { return sources_; }
  StateService& service() { return service_; }

 private:
  std::unique_ptr<Store> store_;
  std::shared_ptr<const GcsClient> gcs_;
  LiveSources sources_;
  StateService service_;
};

}  // namespace rayscope
