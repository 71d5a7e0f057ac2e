#include "state/logs/log_section.h"

#include <algorithm>

namespace rayscope {

Result<std::vector<LogSection>> LogSection::of(NodeLogs logs, const LogPart& part,
                                               std::int64_t likely_size, Deadline deadline) {
  std::vector<LogSection> sections;
  if (!part.recorded) {
    TRY(sections.emplace_back(LogSection(logs, part, deadline)).measure_on_node(likely_size));
    return sections;
  }
  TRY_ASSIGN(auto files, LogArchive(logs.store()).files(part.node.id, part.range, deadline));
  for (RecordedFile& file : files) {
    LogSection& section = sections.emplace_back(LogSection(logs, part, deadline));
    section.name_ += fmt::format("#{}", sections.size());
    section.size_ = file.size;
    section.recorded_ = std::move(file);
  }
  return sections;
}

// Ray's log service does not tell sizes, but a read that comes back short has found the end.
Status LogSection::measure_on_node(std::int64_t likely_size) {
  constexpr std::int64_t kProbeBytes = 32 << 10;
  const LogRange& range = part_.range;
  std::int64_t most =
      std::max<std::int64_t>(0, std::min(range.end.value_or(kLogServiceReach), kLogServiceReach) -
                                    range.start.value_or(0));
  for (std::int64_t at = std::clamp<std::int64_t>(std::min(likely_size, most) - 1, 0, most);
       size_ < most;) {
    const std::int64_t until = std::min(at + kProbeBytes, most);
    if (Clock::now() > deadline_)
      return fail(ErrorKind::Timeout, "the node was too slow to read {}.", range.file);
    TRY_ASSIGN(const std::string bytes, read(at, until));
    if (!bytes.empty()) size_ = at + std::ssize(bytes);
    if (at + std::ssize(bytes) < until) most = at + std::ssize(bytes);
    at = std::max(size_, std::min((size_ + most - kProbeBytes) / 2, size_ * 16));
  }
  return {};
}

bool LogSection::exceeds_reach() const {
  return !part_.recorded && size_ + part_.range.start.value_or(0) >= kLogServiceReach;
}

LogSection::Stretch LogSection::stretch_at(std::int64_t offset) const {
  if (!part_.recorded) return {0, size_};
  Stretch stored;
  for (const RecordedFile::Piece& piece : recorded_.pieces) {
    if (piece.position > stored.to) {
      if (offset < stored.to) break;
      if (offset < piece.position) return {stored.to, piece.position, true};
      stored.from = piece.position;
    }
    stored.to = piece.end();
  }
  return offset < stored.to ? stored : Stretch{stored.to, std::max(size_, offset + 1), true};
}

Result<std::string> LogSection::read(std::int64_t from, std::int64_t to) const {
  if (part_.recorded) return LogArchive(logs_.store()).slice(recorded_, from, to, deadline_);
  std::string bytes;
  if (from >= to) return bytes;
  const std::int64_t base = part_.range.start.value_or(0);
  const Status read =
      logs_.read({part_.node, {.file = part_.range.file, .start = base + from, .end = base + to}},
                 time_left(deadline_), [&](std::string_view data) -> Status {
                   bytes += data;
                   return {};
                 });
  // Ray's own agent refuses an offset past the end.
  if (!read && read.error().kind != ErrorKind::NotFound) return read.error();
  return bytes;
}

}  // namespace rayscope
