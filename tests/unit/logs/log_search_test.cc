#include "logs/log_search.h"

#include <gmock/gmock.h>

#include "logs/glob.h"

namespace rayscope {
namespace {

using testing::ElementsAre;

std::vector<std::string> grep(const std::string& pattern, std::string_view text,
                              std::size_t block) {
  const auto read = [&](const std::string&, const ByteSink& sink, const GapSink&) -> Status {
    for (std::size_t at = 0; at < text.size(); at += block) TRY(sink(text.substr(at, block)));
    return {};
  };
  std::vector<std::string> lines;
  const auto matches = search_logs({pattern, {}, 100}, {"file"}, read, after(1min));
  for (const LogMatch& match : matches->found)
    lines.push_back(fmt::format("{}:{}", match.line_number, match.text));
  return lines;
}

TEST(LogSearch, FindsTheSameLinesHoweverTheBytesArrive) {
  for (const std::size_t block : {1, 2, 5, 100}) {
    EXPECT_THAT(grep("b$", "ab\n\nba\n\xff b\nb", block), ElementsAre("1:ab", "4:\xff b", "5:b"));
    EXPECT_THAT(grep("^$", "a\n\nb\n", block), ElementsAre("2:"));
    EXPECT_THAT(grep("a\\sb", "a\nb\n", block), ElementsAre());
  }
}

TEST(LogSearch, ShowsThePartOfALongLineThatMatches) {
  const auto lines =
      grep("needle", std::string(3'000'000, 'x') + "needle" + std::string(9000, 'y'), 65536);
  EXPECT_THAT(lines, ElementsAre(testing::AllOf(testing::HasSubstr("xneedley"),
                                                testing::SizeIs(testing::Lt(2000)))));
}

TEST(LogSearch, ShowsTheLastUpdateOfABarThatMatches) {
  const std::string_view bar = "a\n\rstep 1\rstep 2\rdone\r\n";
  EXPECT_THAT(grep("step", bar, 3), ElementsAre("2:step 2"));
  EXPECT_THAT(grep("1", bar, 3), ElementsAre("2:step 1"));
  EXPECT_THAT(grep("x*", bar, 3), ElementsAre("1:a", "2:done"));
}

TEST(Glob, MatchesNamesAsOnADisk) {
  EXPECT_TRUE(glob_matches("**/*", "a.log"));
  EXPECT_TRUE(glob_matches("**/*.log", "x/y/a.log"));
  EXPECT_FALSE(glob_matches("*", "x/a.log"));
  EXPECT_TRUE(glob_matches(escape_glob("a[1]*"), "a[1]*"));
  EXPECT_FALSE(glob_matches(escape_glob("a*"), "ab"));
}

}  // namespace
}  // namespace rayscope
