#include "store/blocks/block_writer.h"

#include <unordered_map>

#include "store/blocks/task_id_index.h"
#include "store/blocks/task_scan.h"
#include "store/connection.h"

namespace rayscope {
namespace {

constexpr std::size_t kCachedStripes = 64;  // of about 100 KB each

std::size_t place_in_stripe(std::int64_t seq) {
  return static_cast<std::size_t>(seq) % kTasksPerStripe;
}

// Never 0, which marks a place that has no task.
std::uint32_t short_hash(const TaskId& id) {
  return static_cast<std::uint32_t>(id.hash() >> 8U) | 1U;
}

template <typename Task>
bool has_ended_without_type(const Task& task, TaskKind kind) {
  return (kinds(kind) & kEndedKinds) != 0 && task[TaskField::of(TaskText::Type)] == kNull;
}

}  // namespace

struct BlockWriter::Stripe {
  struct Block {
    BlockEntry entry;
    std::unique_ptr<TaskBlock> tasks;
    bool has_changed = false;
  };
  // Where the current version of a task is: in a block, or else among the changes.
  struct Place {
    Block* block = nullptr;
    std::size_t row = 0;
  };

  std::int64_t number = 0;
  std::int64_t last_use = 0;
  std::vector<std::unique_ptr<Block>> blocks;
  std::array<std::uint32_t, kTasksPerStripe> hashes{};  // of the ids
  std::array<Place, kTasksPerStripe> places{};
  std::map<std::size_t, TaskRow> changes;  // by place
  std::vector<std::int64_t> texts_to_post;
  bool has_changed = false;

  void add(BlockEntry entry, std::unique_ptr<TaskBlock> tasks) {
    Block& block = *blocks.emplace_back(std::make_unique<Block>(Block{entry, std::move(tasks)}));
    for (std::size_t row = 0; row < block.tasks->size(); ++row) {
      if (entry.removed[row]) continue;
      const TaskRef task{block.tasks.get(), row};
      const std::size_t place = place_in_stripe(task[TaskField::Seq]);
      if (hashes[place] == 0) hashes[place] = short_hash(id_of(task));
      places[place] = {&block, row};
    }
  }

  std::int64_t value(std::size_t place, TaskField::Field field) const {
    const auto& [block, row] = places[place];
    return block != nullptr ? block->tasks->value(field, row) : changes.at(place)[field];
  }

  TaskId id_at(std::size_t place) const {
    return {{value(place, TaskField::IdHead), value(place, TaskField::IdMiddle),
             value(place, TaskField::IdTail)}};
  }

  TaskRow row_at(std::size_t place) const {
    const auto& [block, row] = places[place];
    return block != nullptr ? block->tasks->row(row) : changes.at(place);
  }

  void take_out_of_block(std::size_t place) {
    has_changed = true;
    const auto [block, row] = std::exchange(places[place], {});
    if (block == nullptr) return;
    block->entry.removed.set(row);
    --block->entry.tasks;
    block->has_changed = true;
  }
};

BlockWriter::BlockWriter(Connection& connection) : connection_(connection), table_(connection) {}

BlockWriter::~BlockWriter() = default;

TaskIdIndex& BlockWriter::index() {
  if (!connection_.task_ids()) connection_.use_task_ids(std::make_shared<TaskIdIndex>());
  TaskIdIndex& ids = *connection_.task_ids();
  if (ids.is_complete()) return ids;
  ids.clear();
  for_each_task(connection_, {}, [&](const TaskRef& task) {
    ids.add(id_of(task), task[TaskField::Seq] / kTasksPerStripe);
  });
  ids.mark_complete();
  return ids;
}

BlockWriter::Stripe& BlockWriter::stripe(std::int64_t number) {
  auto known = stripes_.find(number);
  if (known == stripes_.end()) {
    if (stripes_.size() >= kCachedStripes) {
      const auto oldest = std::ranges::min_element(
          stripes_, {}, [](const auto& entry) { return entry.second->last_use; });
      write(*oldest->second);
      stripes_.erase(oldest);
    }
    auto loaded = std::make_unique<Stripe>();
    loaded->number = number;
    for (const BlockEntry& entry : table_.entries(kEveryKind, number, number))
      loaded->add(entry, table_.load(entry));
    known = stripes_.emplace(number, std::move(loaded)).first;
  }
  known->second->last_use = ++uses_;
  return *known->second;
}

std::vector<TaskRow> BlockWriter::attempts_of(const TaskId& id) {
  const TaskIdIndex::Candidates candidates = *index().find(id);
  const std::uint32_t hash = short_hash(id);
  std::vector<TaskRow> attempts;
  for (const std::int64_t number : candidates.stripes) {
    const Stripe& found = stripe(number);
    for (const auto* at = found.hashes.begin();
         (at = std::find(at, found.hashes.end(), hash)) != found.hashes.end(); ++at) {
      const std::size_t place = at - found.hashes.begin();
      if (found.id_at(place) == id) attempts.push_back(found.row_at(place));
      if (attempts.size() == candidates.most_attempts) return attempts;
    }
  }
  return attempts;
}

void BlockWriter::put(TaskRow row) {
  TaskIdIndex& ids = index();
  Stripe& into = stripe(row[TaskField::Seq] / kTasksPerStripe);
  const std::size_t place = place_in_stripe(row[TaskField::Seq]);
  const bool is_new = into.hashes[place] == 0;
  for (const TaskField::Field field : kPostedFields) {
    if (row[field] != kNull && (is_new || into.value(place, field) != row[field]))
      into.texts_to_post.push_back(row[field]);
  }
  if (has_ended_without_type(row, row.kind)) into.texts_to_post.push_back(kPostingOfNoType);
  if (is_new) {
    into.hashes[place] = short_hash(id_of(row));
    ids.add(id_of(row), into.number);
  }
  into.take_out_of_block(place);
  into.changes.insert_or_assign(place, std::move(row));
}

void BlockWriter::remove(std::int64_t seq) {
  TaskIdIndex& ids = index();
  Stripe& from = stripe(seq / kTasksPerStripe);
  const std::size_t place = place_in_stripe(seq);
  if (from.hashes[place] == 0) return;
  ids.remove(from.id_at(place), from.number);
  from.take_out_of_block(place);
  from.changes.erase(place);
  from.hashes[place] = 0;
}

void BlockWriter::flush() {
  for (const auto& [number, each] : stripes_) write(*each);
}

void BlockWriter::write(Stripe& stripe) {
  if (!std::exchange(stripe.has_changed, false)) return;
  for (unsigned kind = 0; kind < kTaskKindCount; ++kind)
    write_kind(stripe, static_cast<TaskKind>(kind));
  stripe.changes.clear();
  for (const auto& block : stripe.blocks) {
    if (std::exchange(block->has_changed, false)) table_.update(block->entry);
  }
  std::erase_if(stripe.blocks, [](const auto& block) { return block->entry.tasks <= 0; });

  std::vector<std::int64_t> texts = std::exchange(stripe.texts_to_post, {});
  std::ranges::sort(texts);
  texts.erase(std::ranges::unique(texts).begin(), texts.end());
  for (const std::int64_t text : texts)
    table_.post(stripe.number / kStripesPerSegment, text, bit_of_stripe(stripe.number));
}

// The new block also takes in the blocks that are not much larger, and those that are mostly
// removed. So a stripe has few blocks, and a task is copied only a few times however slowly its
// neighbours come.
void BlockWriter::write_kind(Stripe& stripe, TaskKind kind) {
  std::int64_t size = std::ranges::count(stripe.changes, kind,
                                         [](const auto& change) { return change.second.kind; });
  std::ranges::sort(stripe.blocks, {}, [](const auto& block) { return block->entry.tasks; });
  for (const auto& block : stripe.blocks) {
    const TaskBlock& tasks = *block->tasks;
    const std::int64_t left = block->entry.tasks;
    if (tasks.kind() != kind || (left > 2 * size && 2 * left >= std::ssize(tasks))) continue;
    size += left;
    for (std::size_t row = 0; row < tasks.size(); ++row) {
      if (block->entry.removed[row]) continue;
      const std::size_t place = place_in_stripe(tasks.value(TaskField::Seq, row));
      stripe.changes.insert_or_assign(place, tasks.row(row));
      stripe.take_out_of_block(place);
    }
  }
  stripe.has_changed = false;
  std::vector<const TaskRow*> rows;
  for (const auto& [place, row] : stripe.changes) {
    if (row.kind == kind) rows.push_back(&row);
  }
  if (rows.empty()) return;
  auto [entry, block] = table_.insert(rows);
  stripe.add(entry, std::move(block));
}

void BlockWriter::repost(std::int64_t segment) {
  constexpr std::int64_t kTasksPerSegment = kTasksPerStripe * kStripesPerSegment;
  flush();
  std::unordered_map<std::int64_t, std::uint64_t> stripes_by_text;
  const TaskCondition in_segment{TaskField::Seq, segment * kTasksPerSegment,
                                 (segment + 1) * kTasksPerSegment - 1};
  for_each_task(connection_, TaskFilter().where(in_segment), [&](const TaskRef& task) {
    const std::uint64_t bit = bit_of_stripe(task[TaskField::Seq] / kTasksPerStripe);
    for (const TaskField::Field field : kPostedFields) {
      if (const std::int64_t text = task[field]; text != kNull) stripes_by_text[text] |= bit;
    }
    if (has_ended_without_type(task, task.block->kind())) stripes_by_text[kPostingOfNoType] |= bit;
  });
  table_.clear_postings(segment);
  for (const auto& [text, stripes] : std::map(stripes_by_text.begin(), stripes_by_text.end()))
    table_.post(segment, text, stripes);
}

void BlockWriter::forget() {
  stripes_.clear();
  if (connection_.task_ids()) connection_.task_ids()->clear();
}

}  // namespace rayscope
