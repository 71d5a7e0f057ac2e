#pragma once

#include <boost/json/object.hpp>

#include "archive/run.h"
#include "net/http/http.h"

namespace rayscope {

// Many runs in one place: those that heads have uploaded to a bucket or a folder, and the
// recordings that lie in a folder. Safe to use from any thread.
class Archive {
 public:
  // An empty `url` stands for RAYSCOPE_ARCHIVE if that is set, and else for the history folder.
  static Result<std::shared_ptr<Archive>> open(std::string_view url);

  const std::string& url() const { return url_; }
  // `name` is a whole name from the list of runs. Does no more than one look-up.
  Result<std::shared_ptr<Run>> run(std::string_view name, Deadline deadline);

 private:
  std::string url_;
};

// The run that --history names: a file, a URL, a name, `latest`, or a time at which it ran.
Result<std::shared_ptr<Run>> find_run(const std::string& typed, Deadline deadline);

}  // namespace rayscope
