#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace rayscope {

// Walks the fields of a protobuf message in place. Generated code would copy every label of every
// metric point, although nearly all belong to series that are known already.
class WireReader {
 public:
  explicit WireReader(std::string_view message) : rest_(message) {}

  // Moves to the next field. False at the end, and where the bytes are not protobuf.
  bool next() {
    if (rest_.empty()) return false;
    const std::uint64_t tag = read_varint();
    number_ = tag >> 3U;
    integer_ = 0;
    bytes_ = {};
    switch (tag & 7U) {
      case kVarint:
        integer_ = read_varint();
        break;
      case kFixed64:
        take(sizeof(std::uint64_t));
        if (!failed_) std::memcpy(&integer_, bytes_.data(), sizeof(integer_));
        break;
      case kDelimited:
        take(read_varint());
        break;
      case kFixed32:
        take(sizeof(std::uint32_t));
        break;
      default:
        failed_ = true;
    }
    return !failed_;
  }

  bool failed() const { return failed_; }
  std::uint64_t number() const { return number_; }
  std::uint64_t integer() const { return integer_; }
  double real() const { return std::bit_cast<double>(integer_); }
  // Of a fixed-width field too, so packed and unpacked repeated fields read alike.
  std::string_view bytes() const { return bytes_; }
  // Where the next field starts.
  const char* position() const { return rest_.data(); }

 private:
  static_assert(std::endian::native == std::endian::little);
  enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

  std::uint64_t read_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80U) return value;
    }
    failed_ = true;
    return 0;
  }

  void take(std::uint64_t size) {
    if (size > rest_.size()) {
      failed_ = true;
      return;
    }
    bytes_ = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
  std::string_view bytes_;
  std::uint64_t number_ = 0;
  std::uint64_t integer_ = 0;
  bool failed_ = false;
};

// A reader at that field; one with no value if it is absent.
inline WireReader find_wire_field(std::string_view message, std::uint64_t number) {
  for (WireReader field(message); field.next();) {
    if (field.number() == number) return field;
  }
  return WireReader("");
}

}  // namespace rayscope
