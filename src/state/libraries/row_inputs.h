#pragma once

#include "libraries/library_rows.h"
#include "state/state_view.h"

// Reads from the store what the libraries' rows are made from, besides metrics and records.

namespace rayscope {

// The ids, by library, of the datasets, applications, runs and trials whose rows are to be made.
using LibrarySubjects = std::map<Library, std::set<std::string>>;

// Those whose stored rows may change with no news from their library.
LibrarySubjects unsettled_subjects(StateView& view);

struct RowInputs {
  const LibraryContext& context;
  const std::map<std::string, std::int64_t>& files_read_ms;  // by node
  std::map<std::string, std::string>& experiments_jobs;
};

// Adds to `rows` those of one library's subjects. For Serve it also takes each application that has
// a live replica.
void make_library_rows(Reader& reader, Library library, std::set<std::string> subjects,
                       const RowInputs& inputs, LibraryRows& rows);

}  // namespace rayscope
