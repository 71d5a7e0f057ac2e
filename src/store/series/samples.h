#pragma once

#include "store/store.h"

namespace rayscope {

struct ResourceSample {
  std::string node_id;
  std::string resource;
  double used = 0;
  double total = 0;
};

// Adds these, and the stored CPU, memory, disk and GPU use of the live nodes, to the recording's
// series.
Status sample_nodes(Store& store, std::span<const ResourceSample> resources);

// Adds the stored figures of the live processes, if they were read after `since_ms` by our clock.
Status sample_processes(Store& store, std::int64_t since_ms);

// A store that is not a recording is sampled only after someone has asked for samples, and keeps
// only the latest ones.
Status ask_for_samples(Store& store);
Result<bool> samples_were_asked_for(Store& store);

// Adds a summary of the stored objects: the 50 call sites that hold the most.
Status sample_objects(Store& store);

}  // namespace rayscope
