#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// A load generator that plays the GCS, the raylets and the workers of a large cluster on loopback.
// It is for benchmarks and tests only.
namespace rayscope::simulation {

inline constexpr std::string_view kSessionName = "session_2026-01-01_00-00-00_000000_1";
inline constexpr std::string_view kJobId{"\x01\0\0\0", 4};
inline constexpr std::string_view kRuntimeEnv =
    R"({"working_dir": "gcs://_ray_pkg_0123456789abcdef.zip", "env_vars": {"STAGE": "simulated"}})";
// This many nodes, the first ones, run a real rayscope agent.
inline constexpr int kRealAgents = 2;

// The sizes in Ray's published scalability envelope, each divided by `divisor`.
struct ClusterSize {
  explicit ClusterSize(int divisor)
      : nodes(2000 / divisor),
        actors(40'000 / divisor),
        placement_groups(1000 / divisor),
        running_tasks(10'000 / divisor),
        queued_tasks(1'000'000 / divisor) {}

  int nodes;
  int actors;
  int placement_groups;
  int running_tasks;
  int queued_tasks;

  // Workers are numbered with the actors' first, and then one for each running task.
  int workers() const { return actors + running_tasks; }
  int node_of(int worker) const { return worker % nodes; }
};

inline bool has_frozen_raylet(int node) {
  return node % 20 == 19;
}

// Ids look random, as Ray's do, and are the same for the same number.
std::string random_bytes(char kind, std::uint64_t number, std::size_t size);
std::string node_id(int node);
std::string worker_id(int worker);
std::string actor_id(int actor);
std::string class_of(int actor);
std::string ip_of(int node);

}  // namespace rayscope::simulation
