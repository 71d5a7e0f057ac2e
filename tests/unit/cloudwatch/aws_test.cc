#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "aws/credential_cache.h"
#include "aws/profiles.h"
#include "aws/protocol.h"
#include "cloudwatch/node_secrets.h"

namespace rayscope::cloudwatch {
namespace {

using namespace aws;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// A source of keys whose calls block until the test lets them end.
class SlowSource {
 public:
  // If there are `first` keys, the first call returns them at once.
  explicit SlowSource(std::optional<Keys> first = {}) : first_(std::move(first)) {}

  Result<Keys> find() {
    if (++calls == 1 && first_) return *first_;
    is_blocked = true;
    is_blocked.notify_all();
    release.wait();
    return Keys{"new"};
  }

  // Calls keys() on another thread until a refresh is due, and returns while that is under way.
  std::future<void> begin_refresh(CredentialCache& cache) {
    auto refresh = std::async(std::launch::async, [&] {
      while (cache.keys()->id != "new") std::this_thread::sleep_for(20ms);
    });
    is_blocked.wait(false);
    return refresh;
  }

  std::atomic<int> calls = 0;
  std::atomic<bool> is_blocked = false;
  std::latch release{1};

 private:
  const std::optional<Keys> first_;
};

TEST(CredentialCache, OthersUseValidKeysDuringARefresh) {
  SlowSource source(Keys{.id = "old", .expires_ms = unix_ms() + to_ms(1h)});
  CredentialCache cache([&] { return source.find(); });
  EXPECT_EQ(cache.keys()->id, "old");
  cache.refresh_soon();
  auto refresh = source.begin_refresh(cache);
  EXPECT_EQ(cache.keys()->id, "old");
  cache.refresh_soon();
  source.release.count_down();
  refresh.get();
  EXPECT_EQ(cache.keys()->id, "new");
  EXPECT_EQ(source.calls, 2);
}

TEST(CredentialCache, WithExpiredKeysOthersWaitForALimitedTime) {
  SlowSource source(Keys{.id = "expired", .expires_ms = 1});
  CredentialCache cache([&] { return source.find(); }, 10ms);
  auto refresh = source.begin_refresh(cache);
  const Result<Keys> keys = cache.keys();
  source.release.count_down();
  refresh.get();
  EXPECT_EQ(keys ? ErrorKind::Internal : keys.error().kind, ErrorKind::Unavailable);
}

TEST(CredentialCache, ThoseWhoWaitShareOneRefresh) {
  SlowSource source;
  CredentialCache cache([&] { return source.find(); });
  auto refresh = source.begin_refresh(cache);
  std::vector<std::future<Result<Keys>>> waiters(8);
  for (auto& waiter : waiters)
    waiter = std::async(std::launch::async, [&] { return cache.keys(); });
  EXPECT_EQ(waiters.back().wait_for(10ms), std::future_status::timeout);
  source.release.count_down();
  refresh.get();
  for (auto& waiter : waiters) EXPECT_EQ(waiter.get()->id, "new");
  EXPECT_EQ(source.calls, 1);
}

TEST(CredentialCache, AnExceptionDoesNotBlockTheNextRefresh) {
  bool throws = true;
  CredentialCache cache([&]() -> Result<Keys> {
    if (std::exchange(throws, false)) throw std::runtime_error("no");
    return Keys{"new"};
  });
  EXPECT_THROW(std::ignore = cache.keys(), std::runtime_error);
  EXPECT_EQ(cache.keys()->id, "new");
}

TEST(NodeSecrets, ASlowReadBlocksNoOtherRefresh) {
  SlowSource slow;
  NodeSecrets secrets("", [&]() -> Result<std::vector<std::string>> {
    if (!slow.is_blocked) std::ignore = slow.find();
    return std::vector<std::string>{R"({"env_vars": {"API_KEY": "very-private"}})"};
  });
  auto first = std::async(std::launch::async, [&] { return secrets.refresh(); });
  slow.is_blocked.wait(false);
  EXPECT_TRUE(secrets.refresh());
  EXPECT_THAT(*secrets.list(), testing::Contains("very-private"));
  slow.release.count_down();
  EXPECT_TRUE(first.get());
}

Profiles profiles_in(const std::string& text, bool is_config_file) {
  Profiles profiles;
  EXPECT_TRUE(parse_profiles("config", text, is_config_file, profiles));
  return profiles;
}

TEST(AwsProfiles, LongNamesAndValuesAreReadWhole) {
  const std::string name(80, 'n');
  const std::string token = std::string(5000, 't') + "==";
  const std::string text = fmt::format(
      "\xEF\xBB\xBF[{0}1]\r\nAWS_Session_Token = {1}\r\n[{0}2]\r\nrun=a ; b # c", name, token);
  EXPECT_EQ(profiles_in(text, false), (Profiles{{name + "1", {{"aws_session_token", token}}},
                                                {name + "2", {{"run", "a ; b # c"}}}}));
}

TEST(AwsProfiles, NestedSettingsAndOtherSectionsAreSkipped) {
  const std::string text =
      "[default]\n  region = a\n  s3 =\n# note\n\n    region = nested\n  output = json\n"
      "[sso-session x]\nregion = b\n[profile  empty ]\n; note\n";
  EXPECT_EQ(
      profiles_in(text, true),
      (Profiles{{"default", {{"region", "a"}, {"s3", ""}, {"output", "json"}}}, {"empty", {}}}));
}

TEST(AwsProfiles, AMalformedLineIsNamedButNotQuoted) {
  for (const std::string& line :
       {std::string("secret"), std::string("[secret"), "secret = " + std::string(70'000, 'x')}) {
    Profiles profiles;
    const Status parsed = parse_profiles("config", "[default]\n\n" + line, true, profiles);
    ASSERT_FALSE(parsed);
    EXPECT_THAT(parsed.error().message, StartsWith("config:3: expected"));
    EXPECT_THAT(parsed.error().message, testing::Not(HasSubstr("secret")));
  }
}

TEST(AwsXml, GivesTheDecodedTextOfElements) {
  const char* xml = R"(<R xmlns="n"><!-- <A>0</A> --><A k="v"> 1 &amp;lt; &#x41; </A>)"
                    R"(<B><A><![CDATA[<2>]]></A><A/></B></R>)";
  EXPECT_THAT(xml_texts(xml, "A"), ElementsAre("1 &lt; A", "<2>", ""));
  EXPECT_EQ(xml_text(xml, "C"), "");
  EXPECT_EQ(xml_text("<R><A>cut off", "A"), "");
}

TEST(AwsEndpoint, TakesOnlyHttpAndHttpsUrls) {
  const auto parts = [](std::string_view url) {
    const auto endpoint = Endpoint::parse(url);
    return endpoint ? endpoint->server.to_string() + endpoint->target : "refused";
  };
  EXPECT_EQ(parts(" https://a_b.example\n"), "a_b.example:443/");
  EXPECT_EQ(parts("http://[::1]:9/p%20?q=1"), "[::1]:9/p%20?q=1");
  EXPECT_EQ(parts("http://[::1]?q"), "[::1]:80/?q");
  for (const char* url : {"", "a.example", "file:///a", "http://", "http://u@a", "http://a:0"}) {
    EXPECT_EQ(parts(url), "refused") << url;
  }
}

}  // namespace
}  // namespace rayscope::cloudwatch
