#include "model/library.h"

namespace rayscope {
namespace {

constexpr std::string_view kPoolPrefix = "MapWorker(";
constexpr std::array<std::string_view, 5> kDataHelpers = {kDataStatsClass, "ActorLocationTracker",
                                                          "_AutoscalingCoordinatorActor",
                                                          "AutoscalingRequester", "FooterReader"};
constexpr std::array<std::string_view, 6> kTrainHelpers = {
    kTrainControllerClass, "SynchronizationActor", "PlacementGroupCleaner",
    "PreemptionWatcher",   "DatasetManager",       "TrainStateActor"};

std::string_view class_in(std::string_view name) {
  return name.substr(0, name.find('.'));
}

}  // namespace

std::optional<Library> library_of(Resource resource) {
  switch (resource) {
    case Resource::Datasets:
    case Resource::Operators:
      return Library::Data;
    case Resource::Applications:
    case Resource::Deployments:
    case Resource::Replicas:
      return Library::Serve;
    case Resource::TrainRuns:
    case Resource::Ranks:
      return Library::Train;
    case Resource::Trials:
      return Library::Tune;
    default:
      return std::nullopt;
  }
}

std::optional<ReplicaName> parse_replica_name(std::string_view actor_name) {
  constexpr std::string_view kPrefix = "SERVE_REPLICA::";
  if (!actor_name.starts_with(kPrefix)) return std::nullopt;
  actor_name.remove_prefix(kPrefix.size());
  const std::size_t first = actor_name.find('#');
  const std::size_t last = actor_name.rfind('#');
  if (first == last) return std::nullopt;
  return ReplicaName{std::string(actor_name.substr(0, first)),
                     std::string(actor_name.substr(first + 1, last - first - 1)),
                     std::string(actor_name.substr(last + 1))};
}

std::string_view operator_of_pool(std::string_view class_name) {
  if (!class_name.starts_with(kPoolPrefix) || !class_name.ends_with(')')) return "";
  return class_name.substr(kPoolPrefix.size(), class_name.size() - kPoolPrefix.size() - 1);
}

std::string pool_class_of(std::string_view operator_name) {
  return std::string(kPoolPrefix).append(operator_name).append(")");
}

void Bookkeeping::note(const std::string& job_id, std::string_view name) {
  if (class_in(name) == kRankClass || class_in(name) == "PlacementGroupCleaner")
    jobs_with_train_.insert(job_id);
}

bool Bookkeeping::has_actor(const std::string& job_id, std::string_view class_name,
                            std::string_view ray_namespace) const {
  if (ray_namespace == kServeNamespace)
    return class_name == kServeControllerClass || class_name == "ProxyActor";
  return std::ranges::count(kDataHelpers, class_name) > 0 ||
         (std::ranges::count(kTrainHelpers, class_name) > 0 && jobs_with_train_.contains(job_id));
}

bool Bookkeeping::has_task(const std::string& job_id, std::string_view function) const {
  const std::string_view class_name = class_in(function);
  return class_name != function && (class_name == kRankClass || has_actor(job_id, class_name, ""));
}

}  // namespace rayscope
