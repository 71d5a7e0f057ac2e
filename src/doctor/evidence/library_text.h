#pragma once

#include "doctor/finding.h"

// Puts the things of Ray's libraries into words.

namespace rayscope {

Subject subject_of(const LibraryFact& thing);
// "deployment Model", "rank 3 of bert" or "operator Embed".
std::string mention(const LibraryFact& thing);
// Its figures, without its name or state: "2 of 2 replicas, 12 requests/s, p50 30ms, p99 48ms".
std::string describe_progress(const Snapshot& snapshot, const LibraryFact& thing);
// Its name, state and figures as a sentence.
std::string describe_status(const Snapshot& snapshot, const LibraryFact& thing);
// "lr=0.1, layers=4"
std::string describe_values(const Json& object);

// "KeyError: 'shard' at load.py:12 in parse"; empty if it has no error.
std::string describe_error(const LibraryFact& thing);
// The end of a traceback, indented for use as evidence.
std::vector<std::string> traceback_lines(std::string_view traceback);

// "`rayscope logs deployment shop/Model`", safe to paste into a shell.
std::string command_for(std::string_view verb, const LibraryFact& thing);

// Adds it as a subject, and its job unless it is Serve's, which outlives the job that started it.
void add_thing(Finding& finding, const LibraryFact& thing);

}  // namespace rayscope
