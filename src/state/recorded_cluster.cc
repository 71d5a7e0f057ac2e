#include "state/recorded_cluster.h"

#include "base/text.h"
#include "state/sources/recorded_sources.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

struct RecordedCluster {
  RecordedCluster(std::unique_ptr<Store> opened, ClusterIdentity identity, std::string url)
      : store(std::move(opened)),
        sources(*store, std::move(identity)),
        service(*store, sources, std::move(url)) {}

  std::unique_ptr<Store> store;
  RecordedSources sources;
  StateService service;
};

}  // namespace

Result<std::shared_ptr<StateService>> open_recording(const std::string& path, std::string url) {
  TRY_ASSIGN(auto store, Store::open_to_read(path));
  TRY_ASSIGN(const Facts facts, store->facts());
  const auto cluster =
      std::make_shared<RecordedCluster>(std::move(store), identity_in(facts), std::move(url));
  return std::shared_ptr<StateService>(cluster, &cluster->service);
}

Result<RecordingSummary> summarize_recording(const std::string& path) {
  TRY_ASSIGN(const auto store, Store::open_to_read(path));
  TRY_ASSIGN(Facts facts, store->facts());
  TRY_ASSIGN(const ClusterEnding ending, stored_ending(*store));
  RecordingSummary summary{.identity = identity_in(facts),
                           .state = store->has_ended() ? "ENDED" : "RECORDING",
                           .started_ms = integer_in(facts["started_ms"]).value_or(0),
                           .last_seen_ms = integer_in(facts["last_seen_ms"]).value_or(0)};
  if (was_killed(ending)) summary.state = "KILLED";
  if (store->is_paused()) summary.state = "PAUSED";
  if (!text_in(facts["copy_of"]).empty()) summary.state = "COPY";
  TRY(store->read(after(10s), [&](Reader& reader) {
    for (const auto& [job_id, tally] : tally_tasks(reader)) {
      summary.tasks += tally.all();
      summary.failed_tasks += tally.failed;
    }
  }));
  return summary;
}

std::int64_t recording_size(const std::string& path) {
  return store_file_size(path);
}

Result<ExportedRecording> export_recording_to(const std::string& path,
                                              const std::string& destination) {
  TRY_ASSIGN(const auto store, Store::open_to_read(path));
  TRY_ASSIGN(const Facts facts, store->facts());
  TRY(export_store(*store, destination));
  return ExportedRecording{store_file_size(destination), facts.contains("logs_are_masked")};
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
