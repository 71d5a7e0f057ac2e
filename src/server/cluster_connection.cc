#include "server/cluster_connection.h"

#include <filesystem>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "state/cluster_ending.h"
#include "state/recorded_cluster.h"
#include "store/replica/archive_facts.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

// An existing file may be continued only if it is a recording of the same cluster.
Status check_is_free_for(const ClusterIdentity& identity, const std::string& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return {};
  TRY_ASSIGN(const auto recording, open_recording(path));
  if (recording->identity().session_name == identity.session_name) return {};
  return invalid("{} is the recording of another cluster, {}. Name a new file.", path,
                 recording->identity().session_name);
}

Result<std::unique_ptr<Store>> open_scratch(const ClusterIdentity& identity,
                                            const std::string& path) {
  TRY(check_is_free_for(identity, path));
  return Store::open({path, false, identity_facts(identity)});
}

// The upload comes first, because the mirror moves the file.
void put_away(ClusterSession& session) {
  if (session.archiving) {
    session.cluster->store().end_log();
    session.archiving->finish();
  }
  if (session.mirror) session.mirror->finish();
}

}  // namespace

Status ClusterConnection::check(Deadline deadline) {
  if (const auto session = current()) {
    LiveCluster& cluster = *session->cluster;
    const auto name = cluster.gcs().session_name(deadline);
    // A new cluster may want another token, or none.
    if (!name && name.error().kind != ErrorKind::Unauthenticated) return name.error();
    const bool has_its_file =
        cluster.store().is_in_memory() || access(cluster.store().path().c_str(), F_OK) == 0;
    if (name && *name == cluster.service().identity().session_name && has_its_file) return {};
  }
  return attach(deadline);
}

Status ClusterConnection::attach(Deadline deadline) {
  TRY_ASSIGN(const std::shared_ptr<const GcsClient> gcs,
             GcsClient::connect(options_.gcs, deadline));
  TRY_ASSIGN(ClusterIdentity identity, gcs->identity(deadline));
  if (identity.ray_commit.empty()) identity.ray_commit = options_.ray_commit;
  auto session = std::make_shared<ClusterSession>();
  TRY_ASSIGN(auto store, open_store(identity, *session));
  log_info("attached to {} at {}, Ray {}{}", identity.session_name, options_.gcs.to_string(),
           identity.ray_version, store->is_recording() ? "; recording to " + store->path() : "");
  if (options_.native) std::ignore = store_ending(*store, ClusterEnding::CutOff);
  if (options_.show_env_vars)
    std::ignore = store->set_facts({{kShowsEnvVarsFact, std::int64_t{1}}});
  const bool pushed = options_.native && options_.tasks_are_pushed;
  session->cluster = std::make_unique<LiveCluster>(
      std::move(store), gcs, identity,
      SourceOptions{.show_env_vars = options_.show_env_vars, .tasks_are_pushed = pushed});
  session->jobs = std::make_unique<BackgroundJobs>(
      *session->cluster,
      BackgroundJobOptions{options_.native, pushed, options_.native, options_.history,
                           options_.native ? options_.session_dir + "/logs" : "",
                           options_.notify_url});
  if (LiveCluster& cluster = *session->cluster;
      options_.native || cluster.store().keeps_history()) {
    session->archiving = Archiving::start(std::string(trim(env("RAYSCOPE_ARCHIVE").value_or(""))),
                                          cluster.store(), cluster.service(), options_.history);
  }
  {
    const MutexLock lock(mutex_);
    session_.swap(session);
  }
  const bool is_another_cluster =
      session && session->cluster->service().identity().session_name != identity.session_name;
  if (is_another_cluster) put_away(*session);
  return {};
}

Result<std::unique_ptr<Store>> ClusterConnection::open_store(const ClusterIdentity& identity,
                                                             ClusterSession& session) const {
  if (!options_.history_file.empty()) {
    const auto before = current();
    const bool is_first =
        !before || before->cluster->service().identity().session_name == identity.session_name;
    fs::path path = options_.history_file;
    if (!is_first)
      path.replace_filename(fmt::format("{}-{}{}", path.stem().string(),
                                        replace_all(identity.session_name, "/", "_"),
                                        path.extension().string()));
    return open_to_record(identity, path, session);
  }
  const auto on_disk = [&]() -> Result<std::unique_ptr<Store>> {
    if (options_.native) return open_native_store(identity, session);
    TRY_ASSIGN(session.scratch, StoreFolder::make());
    return open_scratch(identity, session.scratch->path() / "store.db");
  };
  auto store = on_disk();
  if (store) return store;
  log_warning("{}; the store is in memory instead", store.error().message);
  Facts facts = identity_facts(identity);
  if (options_.native) facts["trouble"] = "Nothing is recorded: " + store.error().message;
  return Store::open({.first_facts = facts});
}

// The store must survive a restart of the server, because agents discard what the server has
// acknowledged.
Result<std::unique_ptr<Store>> ClusterConnection::open_native_store(const ClusterIdentity& identity,
                                                                    ClusterSession& session) const {
  const HistorySettings& history = options_.history;
  std::string trouble = options_.history_problem;
  if (history.records && trouble.empty()) {
    // The second name is for when the first file is damaged.
    for (const char* suffix : {"", "-continued"}) {
      const auto path = recording_path(history, identity.session_name + suffix);
      auto store = path ? open_to_record(identity, *path, session) : path.error();
      if (store && !trouble.empty()) {
        log_error("the recording goes on in {}: {}", *path, trouble);
        std::ignore =
            (*store)->set_facts({{"trouble", "What came earlier may be missing: " + trouble}});
      }
      if (store) return store;
      trouble = store.error().message;
    }
  }
  std::error_code ignored;
  fs::create_directories(options_.session_dir + "/rayscope", ignored);
  TRY_ASSIGN(auto store, open_scratch(identity, options_.session_dir + "/rayscope/store.db"));
  if (!trouble.empty()) {
    log_error("nothing is recorded: {}", trouble);
    TRY(store->set_facts({{"trouble", "Nothing is recorded: " + trouble}}));
  }
  return store;
}

Result<std::unique_ptr<Store>> ClusterConnection::open_to_record(const ClusterIdentity& identity,
                                                                 const std::string& path,
                                                                 ClusterSession& session) const {
  StoreOptions options{
      path, true, identity_facts(identity), {options_.history.max_recording_bytes}};
  TRY(check_is_free_for(identity, path));
  std::error_code ignored;
  const std::string live_folder =
      live_folder_for(options_.history, fs::absolute(path, ignored).parent_path());
  if (live_folder.empty()) return Store::open(std::move(options));

  TRY(make_live_folder(live_folder));
  options.path = fs::path(live_folder) / fs::path(path).filename();
  TRY(check_is_free_for(identity, options.path));
  TRY(fetch_mirrored(path, options.path));
  TRY_ASSIGN(auto store, Store::open(std::move(options)));
  session.mirror = std::make_unique<RecordingMirror>(*store, path);
  return store;
}

std::shared_ptr<ClusterSession> ClusterConnection::current() const {
  const MutexLock lock(mutex_);
  return session_;
}

void ClusterConnection::close() {
  const auto session = current();
  if (LiveCluster& cluster = *session->cluster; options_.native)
    std::ignore =
        store_ending(cluster.store(), observe_ending(cluster.gcs(), options_.session_dir));
  session->jobs->close();
  put_away(*session);
  if (session->scratch) session->scratch->remove();
}

}  // namespace rayscope
