#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/mutex.h"

namespace rayscope {

// The secrets that a cluster's runtime environments hold, so that they can be masked wherever
// their bare values appear. They are never stored. Safe to use from any thread.
class KnownSecrets {
 public:
  // A list is immutable. An update replaces it with a new one.
  using List = std::shared_ptr<const std::vector<std::string>>;

  // Only the latest are kept, as each costs a pass over every log.
  static constexpr std::size_t kMost = 1000;
  // Shorter values would match ordinary words and numbers.
  static constexpr std::size_t kShortest = 6;

  void learn(const Json& runtime_env);
  // Adds a secret that is never evicted.
  void keep_for_good(std::string_view secret);
  List list() const;

 private:
  mutable Mutex mutex_;
  // The secrets that are never evicted come first, then the others from oldest to newest.
  List list_ ABSL_GUARDED_BY(mutex_) = std::make_shared<const std::vector<std::string>>();
  std::size_t kept_for_good_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace rayscope
