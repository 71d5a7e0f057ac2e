#pragma once

#include "state/notes.h"
#include "store/query/reader.h"

// The notes that tell what retention has taken from an answer about tasks.

namespace rayscope {

// For an answer that has only the stored tasks. `everything` counts the tasks that it searched.
void note_retired(Notes& notes, const Count& everything);

// For an answer from the SQL views. Returns whether any task was retired.
bool note_tasks_only_in_totals(Reader& reader, Notes& notes);

// For an answer from the kept counts, which used these columns.
void note_folded_counts(Reader& reader, const std::vector<std::string_view>& columns, Notes& notes);

// For an answer from the kept times.
void note_untimed_tasks(Reader& reader, Notes& notes);

}  // namespace rayscope
