#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <string_view>

// A column of integers in as few bits each as their range needs, or as indexes into a dictionary if
// that is smaller. Any one value can be read without decoding the others. Recordings store this
// encoding, so a change to it needs a migration step.
namespace rayscope {

// Stands for null. It costs a column one more code, however far it is from the other values.
inline constexpr std::int64_t kNull = std::numeric_limits<std::int64_t>::min();

void pack_column(std::span<const std::int64_t> values, std::string& bytes);

// A view of packed bytes. A default one has only nulls.
class PackedColumn {
 public:
  // Values are read 8 bytes at a time, so this many readable bytes must follow the column.
  static constexpr std::size_t kPadding = 8;

  // Removes a column of `size` values from the front of `bytes`. Returns false if it is malformed.
  bool parse(std::string_view& bytes, std::size_t size);

  std::int64_t operator[](std::size_t row) const {
    if (code_width_ == 0) return least_;
    if (entries_ > 0)
      row = std::min<std::size_t>(bits_at(indexes_, index_width_, row), entries_ - 1);
    const std::uint64_t code = bits_at(codes_, code_width_, row);
    if (code_width_ == kRawWidth) return static_cast<std::int64_t>(code);
    if (has_nulls_ && code == 0) return kNull;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(least_) + code - has_nulls_);
  }

  bool is_constant() const { return code_width_ == 0; }
  bool has_nulls() const { return has_nulls_; }
  // The bounds of the values that are not null. Both are kNull if there is none.
  std::int64_t least() const { return least_; }
  std::int64_t most() const { return most_; }

  // Wider codes could straddle 9 bytes, so such a column has its values as they are.
  static constexpr unsigned kWidestCode = 57;
  static constexpr unsigned kRawWidth = 64;

 private:
  static_assert(std::endian::native == std::endian::little);

  static std::uint64_t bits_at(const char* bytes, unsigned width, std::size_t index) {
    const std::size_t first_bit = index * width;
    std::uint64_t word = 0;
    std::memcpy(&word, bytes + first_bit / 8, sizeof word);
    return word >> first_bit % 8 & ~std::uint64_t{0} >> (kRawWidth - width);
  }

  const char* codes_ = nullptr;    // one for each row, or for each entry of the dictionary
  const char* indexes_ = nullptr;  // into the dictionary
  std::int64_t least_ = kNull;
  std::int64_t most_ = kNull;
  std::uint16_t entries_ = 0;  // 0 without a dictionary
  std::uint8_t code_width_ = 0;
  std::uint8_t index_width_ = 0;
  bool has_nulls_ = true;
};

}  // namespace rayscope
