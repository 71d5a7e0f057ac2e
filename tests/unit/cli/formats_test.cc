#include "cli/output/formats.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <yaml-cpp/yaml.h>

#include "base/text.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

TEST(Csv, NothingStartsAFormula) {
  EXPECT_EQ(csv_line({"=1", " +1", "@a,b", "\t-1", -1, nullptr}),
            "'=1,' +1,\"'@a,b\",\"'\t-1\",-1,\n");
}

TEST(PrettyJson, IndentsAndKeepsNumbersAndEscapes) {
  const Json value = {{"a", {1e20, -1, "\u009b\u2028\n"}}, {"b", boost::json::object()}};
  EXPECT_EQ(pretty_json(value), R"({
  "a": [
    1e+20,
    -1,
    "\u009b\u2028\n"
  ],
  "b": {}
})");
}

TEST(Terminal, ShowsControlCharactersAsEscapes) {
  EXPECT_EQ(printable("é\x1b\x7f\u009b\u2028\xff\t\n"), "é\\x1b\\x7f\\x9b\\u2028�\\t\\n");
  EXPECT_EQ(printable("a\tb\r\n", true), "a\tb\\x0d\n");
}

TEST(Terminal, CutsByCellsNotBytes) {
  EXPECT_EQ(display_width("数据e\u0301"), 5);
  EXPECT_EQ(cut_to_width("数据集合", 6), "数据…");
}

TEST(Yaml, IdsAndWordsStayText) {
  EXPECT_EQ(to_yaml({"01000000", "1e10", "no", "plain text"}),
            "- \"01000000\"\n- \"1e10\"\n- \"no\"\n- plain text\n");
}

TEST(Yaml, BlocksKeepTheirTextWhereverTheyStand) {
  for (const char* text : {"a\n  b\n", "a\n\nb\n", "a\nb", " a\nb\n", "a\n\n"}) {
    const YAML::Node read = YAML::Load(to_yaml({{"first", text}, {"last", text}}));
    EXPECT_EQ(read["first"].as<std::string>(), text);
    EXPECT_EQ(read["last"].as<std::string>(), text);
  }
}

RC_GTEST_PROP(Table, FitsAnyWidthAndHasNoControlCharacters,
              (const std::string& a, const std::string& b)) {
  const auto width = *rc::gen::inRange<std::size_t>(1, 120);
  const std::string text = Table{{{"ONE"}, {"TWO"}}, {{a, b}, {"数据" + b, a}}}.render(width);
  RC_ASSERT(printable(text, true) == text);
  for (const std::string_view line : split(text, '\n')) RC_ASSERT(display_width(line) <= width);
}

}  // namespace
}  // namespace rayscope
