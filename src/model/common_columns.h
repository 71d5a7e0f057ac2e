#pragma once

#include "model/resource.h"

// The parts that the catalog's files share.

namespace rayscope::catalog {

inline Column id(std::string_view name, Resource of, std::string_view help, unsigned flags = 0) {
  return {.name = name, .type = ColumnType::Id, .help = help, .flags = flags, .refers_to = of};
}

inline Column age() {
  return {"age_ms", ColumnType::Duration, "Time since it was created.",
          column_flags::kExtra | column_flags::kComputed};
}

inline Column duration() {
  return {"duration_ms", ColumnType::Duration, "How long it ran, or has run so far.",
          column_flags::kExtra | column_flags::kComputed};
}

inline Column live(std::string_view help) {
  return {"live", ColumnType::Bool, help, column_flags::kExtra};
}

// These are in process_catalog.cc.
ResourceSpec processes();
ResourceSpec stacks();
// Adds the figures of the process that an actor, worker or running task is in.
ResourceSpec with_process_figures(ResourceSpec spec);

// These are in library_catalog.cc.
std::vector<ResourceSpec> library_specs();
ResourceSpec metrics();

// These are in finding_catalog.cc.
ResourceSpec findings();
ResourceSpec finding_reports();
ResourceSpec checks();

}  // namespace rayscope::catalog
