#pragma once

#include "analysis/period.h"
#include "model/log.h"
#include "state/state_service.h"

namespace rayscope {

// As the end of a period, this stands for the end of the last task.
inline constexpr std::int64_t kFarFuture = std::int64_t{1} << 50;
inline constexpr Period kAllTime{0, kFarFuture};

// Selections that do not overlap, of the attempts that ran or ended in the period. An attempt may
// end without a start: it was cancelled first, or its worker died before it could report one.
std::vector<Selection> attempts_in(const Selection& tasks, Period period);

// Goes through the tasks of a query, newest first and a page at a time, so that neither memory nor
// the length of a read grows with their number.
class TaskPages {
 public:
  // Reads the first page, so that an error is known before any output is sent. Each later page may
  // take `page_timeout`. `state` must outlive the result.
  static Result<TaskPages> open(StateService& state, Query query, bool with_driver_tasks,
                                Deadline deadline, Millis page_timeout);

  std::int64_t matched() const { return first_.content.matched; }
  const Notes& notes() const { return first_.notes; }

  // Gives `sink` the text that `format` makes of each of the first `most` tasks.
  Status write(const ByteSink& sink, const std::function<std::string(const Record&)>& format,
               std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;

 private:
  TaskPages(StateService& state, Query query, bool with_driver_tasks, Millis page_timeout)
      : state_(&state),
        query_(std::move(query)),
        with_driver_tasks_(with_driver_tasks),
        page_timeout_(page_timeout) {}

  Result<Answer<Page>> read(const std::string& position, Deadline deadline) const;

  StateService* state_;
  Query query_;
  bool with_driver_tasks_;
  Millis page_timeout_;
  Answer<Page> first_;
};

// Opens the tasks for write_timeline(): the attempts in the period, and those that were submitted
// in it and have yet to start.
Result<std::vector<TaskPages>> open_timeline(StateService& state, const Selection& tasks,
                                             Period period, Deadline deadline);
// Writes them as a Chrome trace, which is one JSON array.
Status write_timeline(StateService& state, const std::vector<TaskPages>& parts, Period period,
                      const ByteSink& sink);

}  // namespace rayscope
