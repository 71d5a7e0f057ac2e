#include "store/blocks/task_row.h"

#include <endian.h>

#include <map>

namespace rayscope {
namespace {

// With this bit flipped, signed words sort as their bytes do.
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;

}  // namespace

std::string_view TaskField::name_of(std::size_t field) {
  static constexpr std::array<std::string_view, FirstText> kFirstNames = {
      "seq",  "id_head", "id_middle", "id_tail", "attempt_number", "state",
      "live", "pushed",  "inferred",  "dropped", "followed",       "superseded"};
  if (field < FirstText) return kFirstNames.at(field);
  if (field < FirstNumber) return TaskText::kColumns.at(field - FirstText);
  if (field < FirstTransition) return TaskNumber::kColumns.at(field - FirstNumber);
  return kTaskStateNames.at(field - FirstTransition);
}

std::optional<TaskField::Field> TaskField::of_column(std::string_view column) {
  static const auto kFields = [] {
    std::map<std::string_view, Field> fields = {{"creation_time_ms", entry_into(kSubmitted)},
                                                {"start_time_ms", entry_into(kRunning)},
                                                {"end_time_ms", End},
                                                {"duration_ms", Duration},
                                                {"age_ms", Age},
                                                {"state", ShownState},
                                                {"last_state", State},
                                                {"retried", Retried}};
    for (std::size_t field = 0; field < FirstTransition; ++field)
      fields.try_emplace(name_of(field), offset(Seq, field));
    return fields;
  }();
  const auto found = kFields.find(column);
  return found != kFields.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<TaskId> TaskId::of(std::string_view bytes) {
  TaskId id;
  if (bytes.size() != sizeof id.words) return std::nullopt;
  std::memcpy(id.words.data(), bytes.data(), bytes.size());
  for (std::int64_t& word : id.words)
    word = static_cast<std::int64_t>(be64toh(static_cast<std::uint64_t>(word)) ^ kSignBit);
  return id;
}

std::string TaskId::bytes() const {
  std::array<std::uint64_t, 3> ordered{};
  for (std::size_t i = 0; i < words.size(); ++i)
    ordered[i] = htobe64(static_cast<std::uint64_t>(words[i]) ^ kSignBit);
  std::string bytes(sizeof ordered, '\0');
  std::memcpy(bytes.data(), ordered.data(), bytes.size());
  return bytes;
}

std::uint64_t TaskId::hash() const {
  std::uint64_t hash = 0;
  for (const std::int64_t word : words) {
    hash = (hash ^ static_cast<std::uint64_t>(word)) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32U;
  }
  return hash * 0xD6E8FEB86659FD93U;
}

}  // namespace rayscope
