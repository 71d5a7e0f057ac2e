#include "model/query.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/json.h"
#include "base/text.h"
#include "model/secrets.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<Filter> on_tasks(std::string_view expression) {
  return parse_filter(spec_of(Resource::Tasks), expression);
}

TEST(Filter, ReadsUnitsListsAndAnyCase) {
  EXPECT_THAT(on_tasks("Duration > 1m30s")->values, ElementsAre(Value(90'000.0)));
  EXPECT_THAT(on_tasks("STATE=failed, running")->values,
              ElementsAre(Value("FAILED"), Value("RUNNING")));
  EXPECT_EQ(on_tasks("state not in (failed)")->op, Operator::NotEqual);
  EXPECT_THAT(parse_filter(spec_of(Resource::Objects), "size>=1.5KiB")->values,
              ElementsAre(Value(1536.0)));
  EXPECT_THAT(on_tasks("duration>30").error().message, HasSubstr("30s"));
}

RC_GTEST_PROP(Filter, AQuotedValueIsTakenExactly, (const std::string& name)) {
  RC_PRE(!name.empty());
  const auto filter = on_tasks("name=\"" + replace_all(name, "\"", "\"\"") + "\"");
  RC_ASSERT(filter->values == std::vector<Value>{name});
}

RC_GTEST_PROP(Filter, AnyTextGivesAFilterOrAMessage, (const std::string& text)) {
  const auto filter = on_tasks("state" + text);
  const std::size_t said = filter ? filter->values.size() : filter.error().message.size();
  RC_ASSERT(said > 0U);
}

RC_GTEST_PROP(Secrets, AreHiddenAtAnyDepthOfQuoting,
              (const std::string& key, const std::string& noise)) {
  const Json plain = {{"env_vars", {{valid_utf8(key), valid_utf8(noise) + "s3cr3t"}}},
                      {"pip", "kept"}};
  std::string text = to_json(plain);
  for (int depth = 0; depth < 3; ++depth) {
    const std::string masked = mask_secrets(text);
    RC_ASSERT(masked.find("s3cr3t") == std::string::npos);
    RC_ASSERT(masked.find("kept") != std::string::npos);
    RC_ASSERT(parse_json(masked).has_value());
    text = to_json(Json(text));
  }
}

TEST(Secrets, AreHiddenInPythonsReprAndInTextThatIsCutShort) {
  EXPECT_EQ(mask_secrets("{'env_vars': {'A': 'x'}}"), "{'env_vars': {'A': '<hidden>'}}");
  EXPECT_THAT(mask_secrets(R"({"env_vars": {"A": "s3cr)"), testing::Not(HasSubstr("s3cr")));
}

TEST(ShortId, SkipsTheRunsOfF) {
  EXPECT_EQ(short_id(Resource::Tasks, std::string(16, 'f') + "0123456789abcdef0123456701000000"),
            "ff..01234567");
  EXPECT_EQ(short_id(Resource::Tasks, driver_task_id("02000000")), "ff..02000000");
  EXPECT_EQ(short_id(Resource::Objects,
                     std::string(16, 'f') + "0123456789abcdef012345670100000001000000"),
            "ff..01234567..01000000");
}

}  // namespace
}  // namespace rayscope
