#include "server/attachment.h"

#include "base/log.h"

namespace rayscope {

Status Attachment::check(Deadline deadline) {
  if (const auto current = cluster()) {
    const auto session = current->gcs().session_name(deadline);
    // A new cluster may want another token, or none.
    if (!session && session.error().kind != ErrorKind::Unauthenticated) return session.error();
    if (session && *session == current->service().identity().session_name) return {};
  }
  return attach(deadline);
}

Status Attachment::attach(Deadline deadline) {
  TRY_ASSIGN(const std::shared_ptr<const GcsClient> gcs, GcsClient::connect(gcs_, deadline));
  TRY_ASSIGN(const ClusterIdentity identity, gcs->identity(deadline));
  auto attached = std::make_shared<Attached>();
  const auto on_disk = [&]() -> Status {
    TRY_ASSIGN(attached->folder, StoreFolder::make());
    TRY_ASSIGN(attached->cluster,
               LiveCluster::open(gcs, identity, attached->folder->path() / "store.db", options_));
    return {};
  };
  if (const Status opened = on_disk(); !opened) {
    log_warning("{}; the store is in memory instead", opened.error().message);
    TRY_ASSIGN(attached->cluster, LiveCluster::open(gcs, identity, "", options_));
  }
  attached->cluster->sources().read_tasks_in_background(true);
  log_info("attached to {} at {}, Ray {}", identity.session_name, gcs_.to_string(),
           identity.ray_version);
  {
    const std::scoped_lock lock(mutex_);
    attached_.swap(attached);
  }
  return {};
}

std::shared_ptr<LiveCluster> Attachment::cluster() const {
  const std::scoped_lock lock(mutex_);
  return attached_ ? std::shared_ptr<LiveCluster>(attached_, attached_->cluster.get()) : nullptr;
}

void Attachment::abandon() {
  const std::scoped_lock lock(mutex_);
  if (attached_ && attached_->folder) attached_->folder->remove();
}

}  // namespace rayscope
