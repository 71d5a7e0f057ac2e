#pragma once

#include "api/route.h"
#include "archive/runs/archive.h"

// The questions across the runs of an archive. A run's own routes are those of router.h.

namespace rayscope {

// Gives the state of the run of that name, for the routes that need more than its summary.
using RunOpener =
    std::function<Result<std::shared_ptr<StateService>>(const std::string& run, Deadline)>;

// One request, as a route sees it.
struct ArchiveCall {
  Archive& archive;
  const RunOpener& open_run;
  const Fields& query;
  std::string id;  // what stood for {id} in the path
  Deadline deadline;

  // Returns an empty text if the parameter is absent.
  std::string_view text(std::string_view name) const {
    return find_field(query, name).value_or("");
  }
};

// Each answers in JSON.
struct ArchiveRoute {
  std::string path;
  std::string help;
  std::function<Result<HttpResponse>(const ArchiveCall&)> handle;
  std::vector<Parameter> parameters;
};

const std::vector<ArchiveRoute>& archive_routes();

HttpResponse answer_archive_api(Archive& archive, const RunOpener& open_run,
                                const HttpRequest& request);

}  // namespace rayscope
