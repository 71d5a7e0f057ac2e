#pragma once

#include <memory>

#include "state/sources/live_sources.h"
#include "state/state_service.h"

namespace rayscope {

// Owns the store, the sources and the state service for one run of one cluster. The server's code
// that writes gets the store and the sources from here. Code that answers questions gets only
// service().
class LiveCluster {
 public:
  LiveCluster(std::unique_ptr<Store> store, std::shared_ptr<const GcsClient> gcs,
              ClusterIdentity identity, const SourceOptions& options)
      : store_(std::move(store)),
        sources_(*store_, std::move(gcs), std::move(identity), options),
        service_(*store_, sources_) {}

  const GcsClient& gcs() const { return sources_.gcs(); }
  Store& store() { return *store_; }
  LiveSources& sources() { return sources_; }
  StateService& service() { return service_; }

 private:
  std::unique_ptr<Store> store_;
  LiveSources sources_;
  StateService service_;
};

}  // namespace rayscope
