#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/task.h"

// A task's transitions and spans as blobs of zigzag varints, each time relative to the one before.
// Recordings store these blobs, so a change to the encoding needs a migration step.
namespace rayscope {

// Stands for the task's own id in a span's extra data, so that tasks can share that text.
inline constexpr std::string_view kOwnIdMark = "\x01";

struct StoredSpan {
  std::int64_t end_ns = 0;
  std::int64_t start_ns = 0;
  std::int64_t name = 0;  // ids in the strings table
  std::int64_t extra = 0;

  auto operator<=>(const StoredSpan&) const = default;
};

std::string pack_transitions(const Transitions& transitions);
Transitions unpack_transitions(std::string_view blob);

std::string pack_spans(const std::vector<StoredSpan>& spans);
std::vector<StoredSpan> unpack_spans(std::string_view blob);

}  // namespace rayscope
