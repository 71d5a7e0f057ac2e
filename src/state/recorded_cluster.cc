#include "state/recorded_cluster.h"

#include "base/text.h"

namespace rayscope {
namespace {

class RecordedCluster final : public Sources {
 public:
  RecordedCluster(std::unique_ptr<Store> store, ClusterIdentity identity)
      : store_(std::move(store)), identity_(std::move(identity)), service_(*store_, *this) {}

  StateService& service() { return service_; }

  const ClusterIdentity& identity() const override { return identity_; }
  const GcsClient* gcs() const override { return nullptr; }

  Result<Notes> refresh(Resource resource, Deadline deadline) override {
    TRY_ASSIGN(Facts facts, store_->facts());
    Notes notes{.age_ms = std::max<std::int64_t>(
                    0, unix_ms() - integer_in(facts["last_seen_ms"]).value_or(0))};
    TRY(note_stored_losses(*store_, resource, deadline, notes));
    return notes;
  }

  Result<Notes> fetch(Resource resource, std::string_view, Deadline deadline) override {
    return refresh(resource, deadline);
  }

 private:
  std::unique_ptr<Store> store_;
  ClusterIdentity identity_;
  StateService service_;
};

}  // namespace

Result<std::shared_ptr<StateService>> open_recording(const std::string& path) {
  TRY_ASSIGN(auto store, Store::open_to_read(path));
  TRY_ASSIGN(const Facts facts, store->facts());
  const auto cluster = std::make_shared<RecordedCluster>(std::move(store), identity_in(facts));
  return std::shared_ptr<StateService>(cluster, &cluster->service());
}

Facts identity_facts(const ClusterIdentity& identity) {
  return {{"session_name", identity.session_name},
          {"ray_version", identity.ray_version},
          {"python_version", identity.python_version},
          {"ray_commit", identity.ray_commit},
          {"logs_are_masked", std::int64_t{1}},
          {"store_id", random_hex(8)},
          {"started_ms", unix_ms()},
          {"last_seen_ms", unix_ms()}};
}

ClusterIdentity identity_in(Facts facts) {
  const auto text = [&](const char* name) { return std::string(text_in(facts[name])); };
  return {text("session_name"), text("ray_version"), text("python_version"), text("ray_commit")};
}

}  // namespace rayscope
