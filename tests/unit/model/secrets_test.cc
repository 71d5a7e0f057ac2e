#include "model/secrets.h"

#include <gmock/gmock.h>

#include "base/json.h"

namespace rayscope {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string in_a_log(std::string text, const std::vector<std::string>& secrets = {}) {
  mask_log_text(text, secrets);
  return text;
}

TEST(Secrets, InLogsKeepTheirLength) {
  EXPECT_EQ(in_a_log("a abcdef b cdefgh abcdefgh\n", {"abcdef", "cdefgh", ""}),
            "a ****** b ****** ********\n");
  EXPECT_EQ(in_a_log(R"({"env_vars": {"HF_TOKEN": "a\"b", "MAX_TOKENS": "99"}})"),
            R"({"env_vars": {"HF_TOKEN": "****", "MAX_TOKENS": "99"}})");
}

TEST(Secrets, OfUrlsAreFound) {
  for (const auto& [url, masked] : std::vector<std::pair<std::string, std::string>>{
           {"https://me:pw@host/a.zip", "https://me:**@host/a.zip"},
           {"'git+https://me:p@w@host:80/a.git@v1'", "'git+https://me:***@host:80/a.git@v1'"},
           {"https://me@corp.example:123@host", "https://me@corp.example:***@host"},
           {"redis://:pw@host", "redis://:**@host"},
           {"s3://id:a/b#c@bucket/x", "s3://id:*****@bucket/x"},
           {"https://token@host:80/a@b", "https://*****@host:80/a@b"},
           {"https://token:x-oauth-basic@host", "https://*****:*************@host"},
           {"/a.zip?v=1&X-Amz-Signature=ab&sig=c d", "/a.zip?v=1&X-Amz-Signature=**&sig=* d"}}) {
    EXPECT_EQ(in_a_log(url), masked);
  }
  for (const char* harmless :
       {"http://host:80/a@b", "git+https://host/a.git@v1", "ssh://git@host/a", "http://[::1]:80/@a",
        "['http://host:80','me@host']", "http://host:80 me@host", "file:///a:b@c", "a?b=c&d",
        "://"}) {
    EXPECT_EQ(in_a_log(harmless), harmless);
  }
  EXPECT_EQ(mask_secrets(R"({"pip": ["https://me:pw@host/a.whl"]})"),
            R"({"pip": ["https://me:<hidden>@host/a.whl"]})");
}

TEST(Secrets, AreRecognisedByTheirNames) {
  for (const char* name : {"HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "db_pwd", "api-key"})
    EXPECT_TRUE(names_a_secret(name)) << name;
  for (const char* name : {"TOKENIZERS_PARALLELISM", "PWD", "RAY_AUTH_MODE", "MONKEY", "PATH", ""})
    EXPECT_FALSE(names_a_secret(name)) << name;
}

TEST(Secrets, AreMaskedWithoutTheRestOfATraceback) {
  const std::string rest = "\n    ^^^^^^\n  File \"a.py\", line 3, in f\nKeyError: 'it: \"is\"'";
  for (const auto& [line, masked] : std::vector<std::pair<std::string, std::string>>{
           {R"(f({"env_vars": {**os.environ}}, "x"))", R"(f({"env_vars": {**os.environ}}, "x"))"},
           {R"(env_vars={**a, "B": "pw", "C": str(c)})",
            R"(env_vars={**a, "B": "<hidden>", "C": str(c)})"},
           {"env_vars={k: v for k, v in a}", "env_vars={k: v for k, v in a}"},
           {"env_vars = {", "env_vars = {"},
           {R"(env_vars={"A": 12, "B": g("b", "pw"),)",
            R"(env_vars={"A": "<hidden>", "B": g("<hidden>", "<hidden>"),)"},
           {R"({"env_vars": {"A": "cut sho)", R"({"env_vars": {"A": "<hidden>)"},
           {"env_vars={\n 'A': 'pw', # it's\n ^^^\n 'B': 'pw'\n}",
            "env_vars={\n 'A': '<hidden>', # it's\n ^^^\n 'B': '<hidden>'\n}"}}) {
    EXPECT_EQ(mask_secrets(line + rest), masked + rest);
    if (line.find('#') == std::string::npos) {
      EXPECT_EQ(mask_secrets(to_json(Json(line + rest))), to_json(Json(masked + rest)));
    }
  }
}

TEST(Secrets, AreHiddenWhereverATextIsCut) {
  for (const std::string_view line :
       {R"(bad: {"env_vars": {"A": "ZZZ", "B": "Z{Z}Z Z"}, "pip": ["https://me:ZZZ@host/a"]})",
        "{'env_vars': {'A': 'ZZZ',\n              'B': 'ZZZ'}}",
        "{\n \"env_vars\": {\n  \"A\": \"ZZZ\"\n }\n}"}) {
    for (std::size_t cut = 0; cut < line.size(); ++cut) {
      const std::string text = std::string(line.substr(cut)) + "\nKeyError: 'x'";
      const std::string masked = mask_cut_start(mask_secrets(text), {});
      EXPECT_THAT(masked, Not(HasSubstr("Z"))) << text;
      EXPECT_THAT(masked, testing::EndsWith("\nKeyError: 'x'"));
    }
  }
  const std::vector<std::string> known = {"open sesame"};
  EXPECT_EQ(mask_cut_start("sesame was refused", known), "<hidden> was refused");
  const std::string whole = "ray::A.f() (pid=1, repr=A({'a': 'b'}))\nKeyError: {'me@host'}}";
  EXPECT_EQ(mask_cut_start(whole, known), whole);
}

}  // namespace
}  // namespace rayscope
