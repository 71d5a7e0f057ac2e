#include "doctor/gather/log_cache.h"

namespace rayscope {
namespace {

constexpr auto kLongestReuse = 5min;
constexpr std::size_t kMaxCachedLogs = 200;

}  // namespace

LogCache::Text LogCache::get(const std::string& key, const std::function<Text()>& read) {
  {
    const MutexLock lock(mutex_);
    std::erase_if(entries_, [now = Clock::now()](const auto& entry) {
      return entry.second.read_again + kLongestReuse < now;
    });
    if (const auto found = entries_.find(key);
        found != entries_.end() && Clock::now() < found->second.read_again)
      return found->second.text;
  }
  Text text = read();
  if (text) mask_(*text);
  const MutexLock lock(mutex_);
  if (entries_.size() == kMaxCachedLogs && !entries_.contains(key))
    entries_.erase(std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.first_wanted; }));
  Entry& entry = entries_[key];
  entry.read_again =
      after(std::min<Clock::duration>(Clock::now() - entry.first_wanted, kLongestReuse));
  if (text) entry.text = std::move(text);  // a node that has since died takes nothing back
  return entry.text;
}

}  // namespace rayscope
