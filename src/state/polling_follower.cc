#include "state/polling_follower.h"

#include <thread>

namespace rayscope {
namespace {

constexpr std::int64_t kBlock = 1 << 20;
constexpr std::int64_t kRemembered = 512;
constexpr int kMaxBackups = 20;
constexpr Millis kPause = 250ms;

class Follower {
 public:
  Follower(const LogClient& agent, std::string name, Millis patience)
      : agent_(agent), name_(std::move(name)), patience_(patience) {}

  // Ray's log service does not tell sizes.
  Result<std::int64_t> start_at_end() {
    std::int64_t beyond = 1LL << 31U;  // its offsets have 31 bits
    while (offset_ + 1 < beyond) {
      const std::int64_t size = std::min((offset_ + beyond) / 2, 16 * offset_ + 4096);
      TRY_ASSIGN(const std::string byte, read(name_, size - 1, 1));
      (byte.empty() ? beyond : offset_) = size;
    }
    const std::int64_t kept = std::min(offset_, kRemembered);
    if (kept > 0) {
      TRY_ASSIGN(last_bytes_, read(name_, offset_ - kept, kept));
    }
    return offset_;
  }

  // Empty if there is nothing new.
  Result<std::string> next() {
    for (int age = 0; age <= kMaxBackups; ++age) {
      for (const std::string& name : names_at(age)) {
        TRY_ASSIGN(std::string bytes, read(name, offset_ - std::ssize(last_bytes_), kBlock));
        if (!bytes.starts_with(last_bytes_)) continue;
        bytes.erase(0, last_bytes_.size());
        if (!bytes.empty() || age == 0) return advance(std::move(bytes));
        return start_of(name == names_at(age).front() ? names_at(age - 1).front()
                                                      : names_at(age - 1).back());
      }
    }
    return start_of(name_);  // it was truncated
  }

 private:
  Result<std::string> read(const std::string& name, std::int64_t start, std::int64_t count) const {
    return agent_.read_bytes(name, start, count, after(patience_));
  }

  std::vector<std::string> names_at(int age) const {
    if (age == 0) return {name_};
    const std::size_t dot = std::min(name_.rfind('.'), name_.size());
    return {fmt::format("{}.{}", name_, age),
            fmt::format("{}.{}{}", name_.substr(0, dot), age, name_.substr(dot))};
  }

  // While the file is empty, the place in the old one is kept: nothing else could find it again.
  Result<std::string> start_of(const std::string& name) {
    TRY_ASSIGN(std::string bytes, read(name, 0, kBlock));
    if (bytes.empty()) return bytes;
    offset_ = 0;
    last_bytes_.clear();
    return advance(std::move(bytes));
  }

  std::string advance(std::string bytes) {
    offset_ += std::ssize(bytes);
    last_bytes_ += bytes;
    last_bytes_.erase(0, last_bytes_.size() - std::min(std::ssize(last_bytes_), kRemembered));
    return bytes;
  }

  const LogClient& agent_;
  std::string name_;
  Millis patience_;
  std::int64_t offset_ = 0;
  std::string last_bytes_;
};

}  // namespace

Status follow_by_polling(const LogClient& agent, const LogRange& range, Millis patience,
                         const ByteSink& sink, const std::function<bool()>& cancelled) {
  Follower follower(agent, range.file, patience);
  TRY_ASSIGN(const std::int64_t size, follower.start_at_end());
  if (size > range.start.value_or(0) && range.lines != 0)
    TRY(agent.read({range.file, range.lines, range.start, size}, after(1h), sink, cancelled));
  while (!cancelled || !cancelled()) {
    TRY_ASSIGN(const std::string bytes, follower.next());
    if (bytes.empty()) std::this_thread::sleep_for(kPause);
    TRY(sink(bytes));
  }
  return {};
}

}  // namespace rayscope
