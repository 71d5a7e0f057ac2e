#include "base/json.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "base/text.h"

namespace rayscope {
namespace {

// Returns `text` parsed and written again, or the error.
std::string rewritten(std::string_view text) {
  const Result<Json> parsed = parse_json(text);
  return parsed ? to_json(*parsed) : parsed.error().message;
}

TEST(JsonWriter, WritesAnyBytesAsTextThatATerminalIgnores) {
  EXPECT_EQ(JsonWriter().text("a\"\x1b\xff\xc2\x9b\x7f\né").take(),
            R"("a\"\u001B�\u009b\u007f\né")");
}

TEST(JsonWriter, SpellsNumbersAsPythonDoes) {
  JsonWriter out;
  out.begin_array();
  for (const double number : {1.0, 0.1, -0.0, 1e15, 1e16, 1e-7, std::nan(""), -HUGE_VAL})
    out.number(number);
  EXPECT_EQ(out.end_array().take(), "[1.0,0.1,-0.0,1000000000000000.0,1e+16,1e-07,null,null]");
}

TEST(JsonWriter, SeparatesRawValuesLikeAnyOthers) {
  JsonWriter out;
  out.begin_object().key("a").raw("[1]").key({}).begin_array().null().raw("{}").end_array();
  EXPECT_EQ(out.end_object().take(), R"({"a":[1],"":[null,{}]})");
}

TEST(Json, ReadsUnpairedSurrogates) {
  EXPECT_EQ(rewritten(R"({"\udc80\udcff": ["\ud83d\ude00", "\\ud800", "\\\ud800"]})"),
            R"({"��":["😀","\\ud800","\\�"]})");
  EXPECT_EQ(rewritten(R"(["\ud83d", "\uDBFFx", "\ud83d\n", "\ud83d\u0041", "\ud83d\ud83d\ude00"])"),
            R"(["�","�x","�\n","�A","�😀"])");
}

TEST(Json, ReadsInvalidUtf8) {
  const Result<Json> parsed = parse_json("{\"caf\xE9\": \"\xF0\x9F\", \"next\": 1}");
  ASSERT_TRUE(parsed);
  EXPECT_EQ(*parsed, (Json{{"caf�", "�"}, {"next", 1}}));
}

TEST(Json, ReadsNanAndInfinityAsNull) {
  const Result<Json> parsed = parse_json("[NaN, Infinity, -Infinity, 1]");
  ASSERT_TRUE(parsed);
  EXPECT_EQ(*parsed, (Json{nullptr, nullptr, nullptr, 1}));
}

TEST(Json, KeepsIntegersAndDoublesApart) {
  constexpr std::string_view kText = "[0,1.0,-9223372036854775808,18446744073709551615,1e+20]";
  EXPECT_EQ(rewritten(kText), kText);
  EXPECT_EQ(rewritten("100000000000000000000"), "1e+20");
}

RC_GTEST_PROP(Json, ReadsBackExactlyWhatWasWritten, (double number, const std::string& bytes)) {
  const auto parsed = parse_json(to_json(Json{number, bytes, nullptr}));
  RC_ASSERT(parsed.has_value());
  RC_ASSERT(number_of(elements(*parsed).at(0)) == number);
  RC_ASSERT(std::string(text_of(elements(*parsed).at(1))) == valid_utf8(bytes));
}

TEST(Json, RefusesWhatIsNotJson) {
  using namespace std::string_view_literals;
  for (const std::string_view text :
       {std::string_view(), "{"sv, "[1,]"sv, "{} {}"sv, "{}\0x"sv, R"("\ud8)"sv, "nan"sv, "01"sv})
    EXPECT_FALSE(parse_json(text)) << text;
  EXPECT_THAT(rewritten("[1 2]"),
              testing::StartsWith("not valid JSON (at byte 3: Missing a comma"));
}

TEST(Json, LimitsNesting) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json("[" + nested(255) + "," + nested(255) + "]"));
  EXPECT_FALSE(parse_json(nested(257)));
  EXPECT_THAT(rewritten(nested(1'000'000)), testing::HasSubstr("over 256 levels"));
}

}  // namespace
}  // namespace rayscope
