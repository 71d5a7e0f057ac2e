#pragma once

#include "libraries/library_rows.h"

namespace rayscope {

// The pids whose actors these trials may have.
std::set<std::int64_t> pids_of_trials(const std::set<std::string>& ids, const RecordBook& records);

// Adds a row for each of these trials that a snapshot of its experiment has listed. `jobs` has the
// job of each experiment's folder, and learns those that the trials' actors show.
void add_trial_rows(const std::set<std::string>& ids,
                    const std::multimap<std::int64_t, LibraryActor>& actors,
                    const LibraryContext& context, std::map<std::string, std::string>& jobs,
                    LibraryRows& rows);

}  // namespace rayscope
