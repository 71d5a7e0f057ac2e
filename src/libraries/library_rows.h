#pragma once

#include <cmath>
#include <map>
#include <set>

#include "libraries/record_book.h"
#include "model/library_metrics.h"
#include "model/resource.h"

// What the functions that make each library's rows share.

namespace rayscope {

struct LibraryActor {
  std::string id;
  std::string name;
  std::string state;
  std::string job_id;
  std::string node_id;
  std::string node_ip;
  std::int64_t pid = 0;
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;

  bool is_live() const { return state != "DEAD"; }
};

struct LibraryContext {
  std::int64_t now_ms = 0;
  const RecordBook& records;
  std::map<std::string, std::int64_t> ended_jobs;  // when each ended
  std::map<std::string, std::int64_t> polled_ms;   // when each node's metrics were last read
};

using LibraryRows = std::map<Resource, std::vector<Row>>;
using SeriesList = std::vector<const RecordedSeries*>;

// These give null for nothing, for an empty text and for a time of 0.
Value count_value(std::optional<double> count);
Value real_value(std::optional<double> number);
Value text_value(std::string_view text);
Value time_value(std::optional<double> unix_ms);
// Null unless it is an object.
Value object_value(const Json& json);

// Sets the columns error, error_site and traceback from an error's text.
void set_error(RowBuilder& row, std::string_view text);
// Sets actor_id, node_id, pid and job_id, if there is an actor.
void set_place(RowBuilder& row, const LibraryActor* actor);

// The series of that name that is reported now, or else the one that was last. Null if none was.
const RecordedSeries* current(const SeriesList& series, std::string_view name);
std::optional<double> current_value(const SeriesList& series, std::string_view name);
// A gauge's value at a time that its samples cover; nothing before its first.
std::optional<double> value_at(const RecordedSeries& gauge, std::int64_t time_ms);

// The actor that has or last had this pid at this address.
const LibraryActor* actor_with_pid(const std::multimap<std::int64_t, LibraryActor>& actors,
                                   std::int64_t pid, std::string_view ip);

}  // namespace rayscope
