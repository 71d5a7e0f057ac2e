#pragma once

#include "server/archive/open_runs.h"
#include "server/request_handler.h"

namespace rayscope {

// Answers for a whole archive: across runs at the root, and for each run below /runs/RUN/. A link
// names its run, so any server of that archive can answer it.
class ArchiveSite {
 public:
  explicit ArchiveSite(Archive& archive) : archive_(archive), runs_(archive) {}

  // Fails if the archive needs a person, as with wrong keys. An outage is only logged.
  Status check_settings();
  RequestContext context(std::string token);
  void close_idle_runs() { runs_.close_idle(); }

 private:
  HttpResponse answer(const HttpRequest& request);

  Archive& archive_;
  OpenRuns runs_;
};

}  // namespace rayscope
