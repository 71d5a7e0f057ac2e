#include "store/tasks/packing.h"

#include <algorithm>

#include "base/varint.h"

namespace rayscope {
namespace {

constexpr std::size_t kUsualBytesPerSpan = 8;

struct StateCode {
  std::int64_t code;
  std::size_t state;
};

// The number that recordings store for each state. Never change or reuse one.
constexpr auto kStateCodes = std::to_array<StateCode>({
    {0, task_state_index("NIL")},
    {1, task_state_index("PENDING_ARGS_AVAIL")},
    {2, task_state_index("PENDING_NODE_ASSIGNMENT")},
    {3, task_state_index("PENDING_OBJ_STORE_MEM_AVAIL")},
    {4, task_state_index("PENDING_ARGS_FETCH")},
    {5, task_state_index("SUBMITTED_TO_WORKER")},
    {6, task_state_index("PENDING_ACTOR_TASK_ARGS_FETCH")},
    {7, task_state_index("PENDING_ACTOR_TASK_ORDERING_OR_CONCURRENCY")},
    {8, task_state_index("GETTING_AND_PINNING_ARGS")},
    {9, task_state_index("RUNNING")},
    {10, task_state_index("RUNNING_IN_RAY_GET")},
    {11, task_state_index("RUNNING_IN_RAY_WAIT")},
    {12, task_state_index("FINISHED")},
    {13, task_state_index("FAILED")},
});
static_assert(kStateCodes.size() == kTaskStateNames.size(), "each state needs a code");

}  // namespace

std::string pack_transitions(const Transitions& transitions) {
  std::string blob;
  std::int64_t previous = 0;
  for (const auto& [code, state] : kStateCodes) {
    if (transitions[state] == 0) continue;
    put_varint(blob, code);
    put_varint(blob, transitions[state], previous);
    previous = transitions[state];
  }
  return blob;
}

Transitions unpack_transitions(std::string_view blob) {
  Transitions transitions{};
  std::int64_t time = 0;
  while (!blob.empty()) {
    const auto* known = std::ranges::find(kStateCodes, take_varint(blob), &StateCode::code);
    time = take_varint(blob, time);
    if (known != kStateCodes.end()) transitions[known->state] = time;
  }
  return transitions;
}

std::string pack_spans(const std::vector<StoredSpan>& spans) {
  std::string blob;
  std::int64_t previous = 0;
  for (const StoredSpan& span : spans) {
    put_varint(blob, span.end_ns, previous);
    put_varint(blob, span.start_ns, span.end_ns);
    put_varint(blob, span.name);
    put_varint(blob, span.extra);
    previous = span.end_ns;
  }
  return blob;
}

std::vector<StoredSpan> unpack_spans(std::string_view blob) {
  std::vector<StoredSpan> spans;
  spans.reserve(blob.size() / kUsualBytesPerSpan);
  StoredSpan span;
  while (!blob.empty()) {
    span.end_ns = take_varint(blob, span.end_ns);
    span.start_ns = take_varint(blob, span.end_ns);
    span.name = take_varint(blob);
    span.extra = take_varint(blob);
    spans.push_back(span);
  }
  return spans;
}

}  // namespace rayscope
