// A column is: 1 if it has nulls, its least and its greatest value, the number of entries in its
// dictionary, and then the packed codes. With a dictionary, an index for each row follows those.

#include "store/blocks/packed_column.h"

#include <array>
#include <vector>

#include "base/varint.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostEntries = 256;
// With narrower codes, or fewer rows, a dictionary could save little.
constexpr unsigned kNarrowestForDictionary = 5;
constexpr std::size_t kFewestRowsForDictionary = 8;

unsigned code_width(std::int64_t least, std::int64_t most, bool has_nulls) {
  if (most == kNull) return 0;
  const std::uint64_t range = static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least);
  if (std::bit_width(range) >= PackedColumn::kWidestCode) return PackedColumn::kRawWidth;
  return static_cast<unsigned>(std::bit_width(range + has_nulls));
}

unsigned index_width(std::size_t entries) {
  return static_cast<unsigned>(std::bit_width(entries - 1));
}

std::size_t packed_size(std::size_t count, unsigned width) {
  return (count * width + 7) / 8;
}

template <typename CodeAt>
void pack_bits(std::size_t count, unsigned width, const CodeAt& code_at, std::string& bytes) {
  const std::size_t begin = bytes.size();
  bytes.resize(begin + packed_size(count, width) + PackedColumn::kPadding);
  char* next = bytes.data() + begin;
  std::uint64_t word = 0;
  unsigned filled = 0;
  for (std::size_t i = 0; i < count; ++i) {
    word |= code_at(i) << filled;
    filled += width;
    std::memcpy(next, &word, sizeof word);
    next += filled / 8;
    word = filled == PackedColumn::kRawWidth ? 0 : word >> (filled / 8 * 8);
    filled %= 8;
  }
  bytes.resize(bytes.size() - PackedColumn::kPadding);
}

struct Dictionary {
  std::vector<std::int64_t> entries;
  std::vector<std::uint8_t> indexes;
};

// Returns an empty dictionary if the values are too varied for one to save anything.
Dictionary dictionary_of(std::span<const std::int64_t> values, unsigned width) {
  if (width < kNarrowestForDictionary || values.size() < kFewestRowsForDictionary) return {};
  constexpr unsigned kSlotBits = 10;
  std::array<std::uint16_t, 1U << kSlotBits> slots{};  // an entry's index, plus 1
  Dictionary found{.indexes = std::vector<std::uint8_t>(values.size())};
  for (std::size_t row = 0; row < values.size(); ++row) {
    std::size_t slot =
        static_cast<std::uint64_t>(values[row]) * 0x9E3779B97F4A7C15U >> (64 - kSlotBits);
    while (slots[slot] != 0 && found.entries[slots[slot] - 1] != values[row])
      slot = (slot + 1) % slots.size();
    if (slots[slot] == 0) {
      if (found.entries.size() == kMostEntries) return {};
      found.entries.push_back(values[row]);
      slots[slot] = static_cast<std::uint16_t>(found.entries.size());
    }
    found.indexes[row] = static_cast<std::uint8_t>(slots[slot] - 1);
  }
  const std::size_t bits =
      found.entries.size() * width + values.size() * index_width(found.entries.size());
  return bits < values.size() * width ? std::move(found) : Dictionary();
}

}  // namespace

void pack_column(std::span<const std::int64_t> values, std::string& bytes) {
  std::int64_t most = kNull;
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  bool has_nulls = false;
  for (const std::int64_t value : values) {
    has_nulls = has_nulls || value == kNull;
    most = std::max(most, value);
    if (value != kNull) least = std::min(least, value);
  }
  least = std::min(least, most);
  const unsigned width = code_width(least, most, has_nulls);
  const Dictionary dictionary = dictionary_of(values, width);
  put_varint(bytes, has_nulls ? 1 : 0);
  put_varint(bytes, least);
  put_varint(bytes, most, least);
  put_varint(bytes, std::ssize(dictionary.entries));
  if (width == 0) return;

  const std::span<const std::int64_t> coded =
      dictionary.entries.empty() ? values : dictionary.entries;
  const auto code_at = [&](std::size_t i) -> std::uint64_t {
    const auto value = static_cast<std::uint64_t>(coded[i]);
    if (width == PackedColumn::kRawWidth) return value;
    return coded[i] == kNull ? 0 : value - static_cast<std::uint64_t>(least) + has_nulls;
  };
  pack_bits(coded.size(), width, code_at, bytes);
  if (dictionary.entries.empty()) return;
  pack_bits(
      values.size(), index_width(dictionary.entries.size()),
      [&](std::size_t row) { return std::uint64_t{dictionary.indexes[row]}; }, bytes);
}

bool PackedColumn::parse(std::string_view& bytes, std::size_t size) {
  has_nulls_ = take_varint(bytes) != 0;
  least_ = take_varint(bytes);
  most_ = take_varint(bytes, least_);
  const auto entries = static_cast<std::uint64_t>(take_varint(bytes));
  if (entries == 1 || entries > kMostEntries) return false;
  entries_ = static_cast<std::uint16_t>(entries);
  code_width_ = static_cast<std::uint8_t>(code_width(least_, most_, has_nulls_));
  index_width_ = static_cast<std::uint8_t>(entries > 0 ? index_width(entries) : 0);
  const std::size_t code_bytes = packed_size(entries > 0 ? entries : size, code_width_);
  const std::size_t all_bytes = code_bytes + packed_size(size, index_width_);
  if (all_bytes > bytes.size()) return false;
  codes_ = bytes.data();
  indexes_ = codes_ + code_bytes;
  bytes.remove_prefix(all_bytes);
  return true;
}

}  // namespace rayscope
