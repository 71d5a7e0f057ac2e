#include "base/text.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace rayscope {
namespace {

TEST(Text, EncodesHexAndBase64) {
  EXPECT_EQ(to_hex("\x01\xff"), "01ff");
  EXPECT_EQ(from_hex("01Ff"), "\x01\xff");
  EXPECT_EQ(from_hex("0g"), std::nullopt);
  EXPECT_EQ(to_base64("a"), "YQ==");
  EXPECT_EQ(to_base64("ab\xff"
                      "cd"),
            "YWL/Y2Q=");
}

TEST(Text, SplittingKeepsEmptyParts) {
  using Parts = std::vector<std::string_view>;
  EXPECT_EQ(split(",a,,b,", ','), (Parts{"", "a", "", "b", ""}));
  EXPECT_EQ(split({}, ','), Parts{""});
  EXPECT_EQ(join(Parts{"", "a", ""}, ", "), ", a, ");
}

TEST(Text, ReplacesEachOccurrenceOnce) {
  EXPECT_EQ(replace_all("aaa", "aa", "a"), "aa");
  EXPECT_EQ(replace_all("a", "a", "aa"), "aa");
  EXPECT_EQ(replace_all("abc", "", "x"), "abc");
}

TEST(Text, InvalidUtf8LosesNothingAroundIt) {
  EXPECT_EQ(valid_utf8("caf\xE9\né\xFF"), "caf�\né�");
  EXPECT_EQ(valid_utf8("\xED\xB2\x80 \xC0\x80 \xF0\x9F"), "� � �");
}

TEST(Text, ReadsFilesWithAByteOrderMark) {
  using namespace std::string_view_literals;
  EXPECT_EQ(decode_saved_text("\xEF\xBB\xBFk: é"), "k: é");
  EXPECT_EQ(decode_saved_text("\xFF\xFEk\0\xE9\0\x3D\xD8\x00\xDE\n\0"sv), "ké😀\n");
  EXPECT_EQ(decode_saved_text("\xFE\xFF\0k\0\0\0\xE9\xD8\x3D\xDE\x00"sv), "k\0é😀"sv);
  for (const std::string_view empty : {"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"})
    EXPECT_EQ(decode_saved_text(empty), "");
}

TEST(Text, LeavesFilesWithoutAByteOrderMarkAsTheyAre) {
  using namespace std::string_view_literals;
  for (const std::string_view bytes : {"a"sv, "a\0b\0"sv, "# caf\xE9\nkey: 1"sv})
    EXPECT_EQ(decode_saved_text(bytes), bytes);
}

TEST(Text, HoldsBackACharacterUntilItIsWhole) {
  std::string held;
  std::vector<std::string> pieces;
  for (const char byte : std::string("aé数😀\xFF")) {
    if (std::string piece = whole_characters(held, {&byte, 1}); !piece.empty())
      pieces.push_back(piece);
  }
  EXPECT_EQ(pieces, (std::vector<std::string>{"a", "é", "数", "😀", "\xFF"}));
}

TEST(Text, TheStoredHashNeverChanges) {
  EXPECT_EQ(stable_hash("a"), 0xaf63dc4c8601ec8cULL);
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string_view> states = {"FINISHED", "FAILED", "NIL"};
  EXPECT_EQ(suggest("faild", states), "Did you mean 'FAILED'?");
  EXPECT_EQ(suggest("FAIL", states), "Did you mean 'FAILED'?");
  EXPECT_EQ(suggest("fin", states), "Did you mean 'FINISHED'?");
  EXPECT_EQ(suggest("zzz", states), "Choose from: FINISHED, FAILED, NIL.");
}

TEST(Units, ReadsDurationsAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration_ms("30s"), 30'000);
  EXPECT_EQ(parse_duration_ms("1.5 Min"), 90'000);
  EXPECT_EQ(parse_duration_ms("1h 30m"), 5'400'000);
  for (const char* bad : {"30", "", "s", "3 parsecs", "1h30"}) {
    EXPECT_EQ(parse_duration_ms(bad), std::nullopt) << bad;
  }
}

TEST(Units, TellsDecimalSizesFromBinary) {
  EXPECT_EQ(parse_size_bytes("10MB"), 10'000'000);
  EXPECT_EQ(parse_size_bytes("10 mib"), 10 << 20);
  EXPECT_EQ(parse_size_bytes("1.5k"), 1500);
  EXPECT_EQ(parse_size_bytes("12"), 12);
  EXPECT_EQ(parse_size_bytes("1,5MB"), std::nullopt);
}

TEST(Units, ReadsTimes) {
  EXPECT_EQ(parse_time_ms("1970-01-02T00:00:01.5Z", 0), 86'401'500);
  EXPECT_EQ(parse_time_ms("1970-01-02 01:00+01:00", 0), 86'400'000);
  EXPECT_EQ(parse_time_ms("2s ago", 5000), 3000);
  EXPECT_EQ(parse_time_ms("2026-02-30", 0), std::nullopt);
}

TEST(Units, FormatsForReading) {
  EXPECT_EQ(format_duration(1500), "1.5s");
  EXPECT_EQ(format_duration(3'660'000), "1h01m");
  EXPECT_EQ(format_size(20 << 20), "20.0 MiB");
  EXPECT_EQ(format_count(1'234'567), "1,234,567");
  EXPECT_EQ(format_count(-123), "-123");
}

}  // namespace
}  // namespace rayscope
