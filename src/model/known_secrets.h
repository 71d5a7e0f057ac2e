#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace rayscope {

// The secrets that a cluster's runtime environments hold, so that they can be masked in a text that
// shows nothing else to know them by. They are never stored. Safe to use from any thread.
class KnownSecrets {
 public:
  // Never changes: another list takes its place.
  using List = std::shared_ptr<const std::vector<std::string>>;

  // Only the latest are kept, as each costs a pass over every log.
  static constexpr std::size_t kMost = 1000;
  // Shorter values would match ordinary words and numbers.
  static constexpr std::size_t kShortest = 6;

  void learn(const Json& runtime_env);
  void keep_for_good(std::string_view secret);
  List list() const;

 private:
  mutable std::mutex mutex_;
  // Those that are kept for good, then the others from oldest to newest.
  List list_ = std::make_shared<const std::vector<std::string>>();
  std::size_t kept_for_good_ = 0;
};

}  // namespace rayscope
