#include "state/logs/polling_follower.h"

#include <thread>

namespace rayscope {
namespace {

constexpr std::int64_t kTailBytesKept = 512;
constexpr int kMaxBackups = 20;
constexpr Millis kPause = 250ms;

}  // namespace

Status LogCursor::seek(const LogClient& agent, std::int64_t offset) {
  const std::int64_t kept = std::min(offset, kTailBytesKept);
  std::string bytes;
  if (kept > 0) {
    TRY_ASSIGN(bytes, agent.read_bytes(name_, offset - kept, kept, after(patience_)));
  }
  bytes.resize(kept);
  offset_ = offset;
  last_bytes_ = std::move(bytes);
  return {};
}

Result<std::string> LogCursor::next(const LogClient& agent) {
  for (int age = 0; age <= kMaxBackups; ++age) {
    for (const std::string& name : names_at(age)) {
      TRY_ASSIGN(std::string bytes, read_on(agent, name, kBlockBytes));
      if (!bytes.starts_with(last_bytes_)) continue;
      bytes.erase(0, last_bytes_.size());
      if (!bytes.empty() || age == 0) return advance(std::move(bytes));
      return start_of(agent, name == names_at(age).front() ? names_at(age - 1).front()
                                                           : names_at(age - 1).back());
    }
  }
  return start_of(agent, name_);  // it was truncated
}

// While the new file is empty, the cursor stays in the old one, as it has no bytes by which to
// recognise the new one.
Result<std::string> LogCursor::start_of(const LogClient& agent, const std::string& file) {
  TRY_ASSIGN(std::string bytes, agent.read_bytes(file, 0, kBlockBytes, after(patience_)));
  if (bytes.empty()) return bytes;
  offset_ = 0;
  last_bytes_.clear();
  return advance(std::move(bytes));
}

Result<bool> LogCursor::is_in_current_file(const LogClient& agent) const {
  TRY_ASSIGN(const std::string bytes, read_on(agent, name_, 1));
  return bytes.starts_with(last_bytes_);
}

Result<std::string> LogCursor::read_on(const LogClient& agent, const std::string& file,
                                       std::int64_t count) const {
  const std::int64_t known = std::ssize(last_bytes_);
  return agent.read_bytes(file, offset_ - known, known + count, after(patience_));
}

std::vector<std::string> LogCursor::names_at(int age) const {
  if (age == 0) return {name_};
  const std::size_t dot = std::min(name_.rfind('.'), name_.size());
  return {fmt::format("{}.{}", name_, age),
          fmt::format("{}.{}{}", name_.substr(0, dot), age, name_.substr(dot))};
}

std::string LogCursor::advance(std::string bytes) {
  offset_ += std::ssize(bytes);
  last_bytes_ +=
      std::string_view(bytes).substr(bytes.size() - std::min(std::ssize(bytes), kTailBytesKept));
  last_bytes_.erase(0, last_bytes_.size() - std::min(std::ssize(last_bytes_), kTailBytesKept));
  return bytes;
}

Status follow_by_polling(const LogClient& agent, const LogRange& range, Millis patience,
                         const ByteSink& sink, const std::function<bool()>& cancelled) {
  LogCursor cursor(range.file, patience);
  TRY_ASSIGN(const std::int64_t size, agent.size_of(range.file, patience));
  TRY(cursor.seek(agent, size));
  if (size > range.start.value_or(0) && range.lines != 0)
    TRY(agent.read({range.file, range.lines, range.start, size}, after(1h), sink, cancelled));
  while (!cancelled || !cancelled()) {
    TRY_ASSIGN(const std::string bytes, cursor.next(agent));
    if (bytes.empty()) std::this_thread::sleep_for(kPause);
    TRY(sink(bytes));
  }
  return {};
}

}  // namespace rayscope
