#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"

namespace rayscope {

// Lets checks that follow each other share what they read from logs. The last words of a process
// soon stop changing, so the longer a text has been wanted, the less often it is read again.
class LogCache {
 public:
  using Text = std::optional<std::string>;

  // What the checks find is recorded and sent on, so `mask` is applied to all that they read.
  explicit LogCache(std::function<void(std::string&)> mask) : mask_(std::move(mask)) {}

  Text get(const std::string& key, const std::function<Text()>& read);

 private:
  struct Entry {
    Clock::time_point first_wanted = Clock::now();
    Clock::time_point read_again;
    Text text;
  };

  const std::function<void(std::string&)> mask_;
  Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
