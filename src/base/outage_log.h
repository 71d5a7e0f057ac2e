#pragma once

#include <string_view>

#include "base/log.h"
#include "base/result.h"

namespace rayscope {

// Logs one line when a repeated job starts to fail, and one when it works again.
class OutageLog {
 public:
  explicit OutageLog(std::string_view job) : job_(job) {}

  // Returns whether the job worked.
  template <typename T>
  bool note(const Result<T>& outcome) {
    if (!outcome && !is_failing_) log_warning("cannot {}: {}", job_, outcome.error().message);
    if (outcome && is_failing_) log_info("can {} again", job_);
    is_failing_ = !outcome;
    return outcome.has_value();
  }

 private:
  std::string_view job_;
  bool is_failing_ = false;
};

}  // namespace rayscope
