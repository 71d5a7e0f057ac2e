#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/column.h"

// Ray's libraries, and how to know their actors and tasks by name.

namespace rayscope {

enum class Library : std::uint8_t { Data, Serve, Train, Tune };
inline constexpr std::array<std::string_view, 4> kLibraryNames = {"Data", "Serve", "Train", "Tune"};

inline std::string_view name_of(Library library) {
  return kLibraryNames.at(static_cast<std::size_t>(library));
}

// Those that hold others come first.
inline constexpr std::array kLibraryResources = {
    Resource::Datasets, Resource::Applications, Resource::TrainRuns, Resource::Deployments,
    Resource::Trials,   Resource::Replicas,     Resource::Ranks,     Resource::Operators};

std::optional<Library> library_of(Resource resource);

inline bool comes_from_libraries(Resource resource) {
  return resource == Resource::Metrics || library_of(resource);
}

inline constexpr std::string_view kServeNamespace = "serve";
inline constexpr std::string_view kServeControllerClass = "ServeController";
inline constexpr std::string_view kReplicaClassPrefix = "ServeReplica:";
inline constexpr std::string_view kDataStatsClass = "_StatsActor";
// Tasks of these functions are named after their operator.
inline constexpr std::array<std::string_view, 3> kDataTaskFunctions = {
    "_map_task", "_shuffle_map_task", "_shuffle_reduce_task"};
inline constexpr std::string_view kTrainControllerClass = "TrainController";
inline constexpr std::string_view kRankClass = "RayTrainWorker";
inline constexpr std::string_view kFunctionTrialClass = "ImplicitFunc";

// A library that has been used has had an actor of its class.
inline constexpr std::array<std::pair<std::string_view, Library>, 4> kLibraryMarks = {
    {{kDataStatsClass, Library::Data},
     {kServeControllerClass, Library::Serve},
     {kTrainControllerClass, Library::Train},
     {kFunctionTrialClass, Library::Tune}}};

// An error that a replica only passes on from a call is counted under such a name.
inline bool is_passed_on(std::string_view exception_type) {
  return exception_type.starts_with("RayTaskError");
}

struct ReplicaName {
  std::string application;
  std::string deployment;
  std::string replica;

  std::string deployment_id() const { return application + "/" + deployment; }
};
std::optional<ReplicaName> parse_replica_name(std::string_view actor_name);

// The operator whose pool has actors of this class; empty for any other class.
std::string_view operator_of_pool(std::string_view class_name);
std::string pool_class_of(std::string_view operator_name);

// Knows the actors that a library runs for its own ends, and their calls. Some of Train's have
// names that a user might choose too, so those count only in a job that is seen to use Train.
class Bookkeeping {
 public:
  // `name` is that of a class, or "Class.method".
  void note(const std::string& job_id, std::string_view name);

  bool has_actor(const std::string& job_id, std::string_view class_name,
                 std::string_view ray_namespace) const;
  // A rank's calls are bookkeeping too, as it trains in a thread of its own.
  bool has_task(const std::string& job_id, std::string_view function) const;

 private:
  std::set<std::string> jobs_with_train_;
};

}  // namespace rayscope
