#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Zigzag varints, each of them the difference from a `base`. Recordings store them. The arithmetic
// is unsigned, so that the difference of any two numbers cannot overflow.
namespace rayscope {

inline void put_varint(std::string& bytes, std::int64_t value, std::int64_t base = 0) {
  const std::uint64_t delta = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(base);
  std::uint64_t bits = delta << 1U ^ (0 - (delta >> 63U));
  for (; bits >= 0x80; bits >>= 7U) bytes += static_cast<char>(bits | 0x80U);
  bytes += static_cast<char>(bits);
}

// Removes the number from the front of `bytes`. Missing bytes read as zeros.
inline std::int64_t take_varint(std::string_view& bytes, std::int64_t base = 0) {
  std::uint64_t bits = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    bits |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return static_cast<std::int64_t>((bits >> 1U ^ (0 - (bits & 1U))) +
                                   static_cast<std::uint64_t>(base));
}

}  // namespace rayscope
