#include "archive/replica/segment_name.h"

#include <algorithm>
#include <array>
#include <map>

#include "archive/layout.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::array<std::string_view, 3> kSegmentKinds = {"part", "commit", "end"};
constexpr std::int64_t kHighestSegment = 1LL << 62U;

// The segments from `start` on, as far as they are unbroken and as far as `end`.
std::vector<StoredSegment> follow_chain(const std::vector<StoredSegment>& by_first,
                                        std::int64_t start, std::int64_t end) {
  std::vector<StoredSegment> chain;
  std::int64_t next = start;
  for (const StoredSegment& segment : by_first) {
    if (segment.name.first != next || segment.name.last > end) continue;
    chain.push_back(segment);
    next = segment.name.last + 1;
  }
  return chain;
}

}  // namespace

std::string SegmentName::text() const {
  return fmt::format("{}-{}-{}.{}", first, last, chain_start,
                     kSegmentKinds.at(static_cast<std::size_t>(kind)));
}

std::optional<SegmentName> SegmentName::parse(std::string_view text) {
  const std::size_t dot = text.find('.');
  const auto numbers = split(text.substr(0, dot), '-');
  const auto* kind = std::ranges::find(kSegmentKinds, text.substr(dot + 1));
  if (numbers.size() != 3 || kind == kSegmentKinds.end()) return std::nullopt;
  const SegmentName name{parse_int(numbers[0]).value_or(0), parse_int(numbers[1]).value_or(0),
                         parse_int(numbers[2]).value_or(0),
                         static_cast<Kind>(kind - kSegmentKinds.begin())};
  const bool is_in_order = name.first > 0 && name.chain_start <= name.first &&
                           name.first <= name.last && name.last < kHighestSegment;
  if (!is_in_order || name.text() != text) return std::nullopt;
  return name;
}

Result<std::vector<StoredSegment>> list_segments(const ObjectStore& archive, std::string_view run,
                                                 Deadline deadline) {
  const std::string folder = rows_folder(run);
  std::vector<StoredSegment> segments;
  auto listed = archive.list(folder, deadline);
  // The first upload makes the archive's folder.
  if (!listed && listed.error().kind == ErrorKind::NotFound) return segments;
  TRY_ASSIGN(ObjectListing listing, std::move(listed));
  for (StoredObject& object : listing.objects) {
    if (const auto name = SegmentName::parse(std::string_view(object.key).substr(folder.size())))
      segments.push_back({*name, std::move(object)});
  }
  return segments;
}

std::vector<StoredSegment> latest_chain(std::vector<StoredSegment> segments) {
  std::ranges::sort(segments, {}, [](const StoredSegment& segment) {
    return std::pair(segment.name.first, -segment.name.last);
  });
  std::map<std::int64_t, std::int64_t, std::greater<>> last_commits;  // by the chain's start
  for (const auto& [name, object] : segments) {
    if (name.kind == SegmentName::Kind::Part) continue;
    last_commits[name.chain_start] = std::max(last_commits[name.chain_start], name.last);
  }
  for (const auto& [start, last_commit] : last_commits) {
    std::vector<StoredSegment> chain = follow_chain(segments, start, last_commit);
    while (!chain.empty() && (chain.back().name.kind == SegmentName::Kind::Part ||
                              chain.back().name.chain_start != start))
      chain.pop_back();
    if (!chain.empty()) return chain;
  }
  return {};
}

}  // namespace rayscope
