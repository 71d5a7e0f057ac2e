#pragma once

#include "store/query/reader.h"

namespace rayscope {

// The figures of a worker and its children at one time.
struct WorkerSample {
  std::string worker_id;
  std::int64_t time_ms = 0;
  double cpu_percent = 0;
  double memory = 0;
  std::optional<double> gpu_percent;
  double gpu_memory = 0;
};

void scan_worker_samples(Reader& reader, std::int64_t from_ms, std::int64_t to_ms,
                         const std::function<void(const WorkerSample&)>& visit);

}  // namespace rayscope
