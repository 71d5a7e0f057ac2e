#include "store/tasks/packing.h"

#include <algorithm>

namespace rayscope {
namespace {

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

// The arithmetic is unsigned, so that the difference of any two times cannot overflow.
void put(std::string& blob, std::int64_t value, std::int64_t base = 0) {
  const std::uint64_t delta = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(base);
  std::uint64_t bits = delta << 1U ^ (0 - (delta >> 63U));
  for (; bits >= 0x80; bits >>= 7U) blob += static_cast<char>(bits | 0x80U);
  blob += static_cast<char>(bits);
}

std::int64_t take(std::string_view& blob, std::int64_t base = 0) {
  std::uint64_t bits = 0;
  for (unsigned shift = 0; shift < 64 && !blob.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(blob.front());
    blob.remove_prefix(1);
    bits |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return static_cast<std::int64_t>((bits >> 1U ^ (0 - (bits & 1U))) +
                                   static_cast<std::uint64_t>(base));
}

}  // namespace

std::string pack_transitions(const Transitions& transitions) {
  std::string blob;
  std::int64_t previous = 0;
  for (const auto& [code, state] : kStateCodes) {
    if (transitions[state] == 0) continue;
    put(blob, code);
    put(blob, transitions[state], previous);
    previous = transitions[state];
  }
  return blob;
}

Transitions unpack_transitions(std::string_view blob) {
  Transitions transitions{};
  std::int64_t time = 0;
  while (!blob.empty()) {
    const auto* known = std::ranges::find(kStateCodes, take(blob), &StateCode::code);
    time = take(blob, time);
    if (known != kStateCodes.end()) transitions[known->state] = time;
  }
  return transitions;
}

std::string pack_spans(const std::vector<StoredSpan>& spans) {
  std::string blob;
  std::int64_t previous = 0;
  for (const StoredSpan& span : spans) {
    put(blob, span.end_ns, previous);
    put(blob, span.start_ns, span.end_ns);
    put(blob, span.name);
    put(blob, span.extra);
    previous = span.end_ns;
  }
  return blob;
}

std::vector<StoredSpan> unpack_spans(std::string_view blob) {
  std::vector<StoredSpan> spans;
  StoredSpan span;
  while (!blob.empty()) {
    span.end_ns = take(blob, span.end_ns);
    span.start_ns = take(blob, span.end_ns);
    span.name = take(blob);
    span.extra = take(blob);
    spans.push_back(span);
  }
  return spans;
}

}  // namespace rayscope
