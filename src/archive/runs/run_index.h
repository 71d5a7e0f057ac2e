#pragma once

#include <unordered_map>

#include "archive/runs/run_list.h"

// The summaries of an archive's runs on the local disk, so that a new process fetches only those
// that changed. It is a cache: if it is missing, damaged or from another version, it reads as
// empty.

namespace rayscope {

struct IndexedRun {
  std::string version;  // of the object or file that it was read from
  std::shared_ptr<const ListedRun> run;
};
using RunIndex = std::unordered_map<std::string, IndexedRun>;  // by URL

std::string encode_run_index(const RunIndex& index);
RunIndex decode_run_index(std::string_view bytes);

RunIndex load_run_index(const std::string& archive_url);
// Does nothing if the cache cannot be written.
void save_run_index(const std::string& archive_url, const RunIndex& index);

}  // namespace rayscope
