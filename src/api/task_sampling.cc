#include "api/task_sampling.h"

#include <bit>

#include "base/text.h"
#include "state/id_resolver.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMostVisitedWhole = 30'000;
constexpr std::int64_t kSampledInFocus = 8192;
constexpr std::int64_t kSampledOutside = 1024;
constexpr std::int64_t kLandmarks = 256;

// Places in the store, which are in the order of submission. `end` is not included.
struct Places {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

// A power of two, so that the sample changes little as tasks arrive.
std::int64_t stride_for(Places places, std::int64_t wanted) {
  return static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>((places.end - places.begin) / wanted + 1)));
}

// One from each stride, at a varying offset: workloads repeat, and a fixed one would beat with
// them.
std::vector<std::int64_t> pick(Places places, std::int64_t stride) {
  std::vector<std::int64_t> picked;
  for (std::int64_t start = places.begin / stride * stride; start < places.end; start += stride) {
    const auto offset = static_cast<std::int64_t>(stable_hash(std::to_string(start)) >> 24U);
    const std::int64_t place = start + offset % stride;
    if (place >= places.begin && place < places.end) picked.push_back(place);
  }
  return picked;
}

Places all_places(Reader& reader, const Selection& every_task) {
  const auto oldest = reader.sample_groups(every_task, {}, 1, 1);
  const Rows newest = reader.select({every_task, {}, {}, 1});
  if (oldest.empty() || newest.seqs.empty()) return {};
  return {oldest.front().first_seq, newest.seqs.front() + 1};
}

Places places_around(Reader& reader, const Selection& every_task, Places all, Period period) {
  const Rows landmarks =
      reader.fetch({every_task, columns_named(*every_task.spec, {"creation_time_ms"})},
                   pick(all, stride_for(all, kLandmarks)));
  Places around = all;
  for (std::size_t i = 0; i < landmarks.rows.size() && around.end == all.end; ++i) {
    const auto submitted = integer_in(landmarks.rows[i][0]);
    if (submitted && *submitted < period.from) around.begin = landmarks.seqs[i];
    if (submitted && *submitted > period.to) around.end = landmarks.seqs[i];
  }
  return around;
}

}  // namespace

Result<ChosenTasks> choose_tasks(const Call& call) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Selection selection{&spec};
  for (const auto& [name, value] : call.query) {
    if (!equals_ignoring_case(name, "filter")) continue;
    if (selection.filters.size() == kMaxFilters)
      return invalid("a query may have {} filters.", kMaxFilters);
    TRY_ASSIGN(selection.filters.emplace_back(), parse_filter(spec, value));
  }
  TRY(IdResolver(call.state.store(), call.state.sources(), call.deadline)
          .resolve_filters(selection));
  selection.where("type", Operator::NotEqual, "DRIVER_TASK");
  TRY_ASSIGN(Answer<Page> counted,
             call.state.list({selection, {}, {}, 0}, {.deadline = call.deadline, .paging = false}));
  return ChosenTasks{std::move(selection), counted.content.matched, std::move(counted.notes)};
}

bool sample_tasks(Reader& reader, const ChosenTasks& tasks,
                  const std::vector<const Column*>& columns, Period focus,
                  const WeightedVisit& visit) {
  if (tasks.matched <= kMostVisitedWhole) {
    reader.scan(tasks.selection, columns, [&](const Row& row) {
      visit(row, 1);
      return true;
    });
    return true;
  }
  const Selection every_task{tasks.selection.spec};
  const Places all = all_places(reader, every_task);
  const Places inside = places_around(reader, every_task, all, focus);
  for (const auto& [places, wanted] : {std::pair(Places{all.begin, inside.begin}, kSampledOutside),
                                       std::pair(inside, kSampledInFocus),
                                       std::pair(Places{inside.end, all.end}, kSampledOutside)}) {
    const std::int64_t stride = stride_for(places, wanted);
    for (const Row& row : reader.fetch({tasks.selection, columns}, pick(places, stride)).rows)
      visit(row, stride);
  }
  return false;
}

}  // namespace rayscope
