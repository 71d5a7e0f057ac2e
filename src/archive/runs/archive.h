#pragma once

#include "archive/run.h"
#include "archive/runs/run_list.h"

namespace rayscope {

// Many runs in one place: those that heads have uploaded to a bucket or a folder, and the
// recordings that lie in a folder. Safe to use from any thread.
class Archive {
 public:
  // An empty `url` stands for RAYSCOPE_ARCHIVE if that is set, and else for the history folder.
  // Does no I/O with the archive.
  static Result<std::shared_ptr<Archive>> open(std::string_view url);
  // The history folder, whatever RAYSCOPE_ARCHIVE says.
  static Result<std::shared_ptr<Archive>> open_history_folder();

  virtual ~Archive() = default;

  virtual const std::string& url() const = 0;
  // All runs. Call this for each question: it lists the archive again only if its list is a few
  // seconds old, and fetches only the summaries that changed. If time runs out, the list says that
  // it is partial, and the next call goes on from there. If the archive cannot be reached, an
  // earlier list is returned, marked as partial; without one, this fails.
  virtual Result<std::shared_ptr<const RunList>> list(Deadline deadline) = 0;
  // `name` is a whole name from the list of runs. Does no more than one look-up, and fails with
  // NotFound if there is no such run. Each call gives a new Run.
  virtual Result<std::shared_ptr<Run>> run(std::string_view name, Deadline deadline) = 0;
  // Deletes one run of the list: first its rows, and then its summary. Refuses a live one.
  virtual Status remove(const ListedRun& run, Deadline deadline) = 0;
};

// The run that --history names: a file, a URL, a name, `latest`, or a time at which it ran.
Result<std::shared_ptr<Run>> find_run(const std::string& typed, Deadline deadline);

}  // namespace rayscope
