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
