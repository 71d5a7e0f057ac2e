#include <gmock/gmock.h>
#include <sys/stat.h>

#include <future>

#include "archive/objects/object_store.h"
#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string url_or_error(std::string_view typed) {
  const auto store = open_object_store(typed);
  return store ? (*store)->url() : store.error().message;
}

TEST(ObjectStoreUrl, EachWayToWriteAPlaceGivesOneUrl) {
  EXPECT_EQ(url_or_error("S3://bucket/a/b//"), "s3://bucket/a/b");
  EXPECT_EQ(url_or_error("s3://bucket/"), "s3://bucket");
  EXPECT_EQ(url_or_error("file:///mnt/a/../runs/"), "/mnt/runs");
  EXPECT_EQ(url_or_error("./a/b:/c"), fs::current_path() / "a/b:/c");
  EXPECT_EQ(url_or_error("~/runs"), url_or_error("~") + "/runs");
  EXPECT_THAT(url_or_error("~/runs"), testing::Not(HasSubstr("~")));
}

TEST(ObjectStoreUrl, AMistakeIsNamedAndIsNeverTakenForAFolder) {
  for (const auto& [typed, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"", "not empty"},
           {"/", "cannot be an archive"},
           {"s3:/bucket", "two slashes"},
           {"s3://", "not a bucket's name"},
           {"s3://a?b/c", "not a bucket's name"},
           {"s3://bucket/a/../b", "cannot be an archive's prefix"},
           {"s3://localhost:9000/bucket", "AWS_ENDPOINT_URL_S3"},
           {"https://host/bucket", "AWS_ENDPOINT_URL_S3"},
           {"gs://bucket", "storage.googleapis.com"},
           {"file://runs", "needs a whole path"}}) {
    EXPECT_THAT(url_or_error(typed), HasSubstr(complaint)) << typed;
  }
  EXPECT_THAT(url_or_error("s3://id:hush@bucket/a"), testing::Not(HasSubstr("hush")));
  EXPECT_THAT(url_or_error("s3://id:hush/more@bucket/a"), testing::Not(HasSubstr("hush")));
}

class FolderObjects : public testing::Test {
 protected:
  Status put(std::string_view key, std::string_view bytes = "x") const {
    return store->put(key, bytes, after(60s));
  }
  Result<std::string> get(std::string_view key) const { return store->get(key, after(60s)); }
  std::string content(std::string_view key) const {
    const auto bytes = get(key);
    return bytes ? *bytes : bytes.error().message;
  }
  Status remove(const std::vector<std::string>& keys) const {
    return store->remove(keys, after(60s));
  }
  // The folders, and then the objects.
  std::vector<std::string> listed(std::string_view prefix) const {
    auto listing = store->list(prefix, after(60s));
    if (!listing) return {listing.error().message};
    for (const StoredObject& object : listing->objects) listing->folders.push_back(object.key);
    return listing->folders;
  }
  fs::perms rights(const std::string& path) const {
    return fs::status(scratch / path).permissions() & fs::perms::all;
  }

  ScratchFolder scratch;
  Objects store = *open_object_store((scratch / "archive").string());
};

TEST_F(FolderObjects, KeepsListsAndDeletesObjects) {
  EXPECT_EQ(get("runs/a").error().kind, ErrorKind::NotFound);
  const std::string bytes("a\0b", 3);
  for (const char* key : {"runs/b", "runs/a", "runs/ab", "rows/a/1", "rows/a/2"})
    ASSERT_TRUE(put(key, bytes));
  EXPECT_EQ(content("runs/a"), bytes);
  EXPECT_THAT(listed(""), ElementsAre("rows/", "runs/"));
  EXPECT_THAT(listed("runs/a"), ElementsAre("runs/a", "runs/ab"));
  EXPECT_THAT(listed("absent/"), IsEmpty());

  ASSERT_TRUE(remove({"rows/a/1", "rows/a/2", "rows/absent/1", "runs/a"}));
  EXPECT_THAT(listed("rows/"), IsEmpty());
  EXPECT_EQ(get("runs/a").error().kind, ErrorKind::NotFound);
}

TEST_F(FolderObjects, TheVersionChangesWithContentOfTheSameSize) {
  const auto version_with = [&](std::string_view bytes) {
    EXPECT_TRUE(put("runs/a", bytes));
    return store->list("runs/", after(60s))->objects.at(0).version;
  };
  const std::string first = version_with("1");
  EXPECT_NE(version_with("2"), first);
}

TEST_F(FolderObjects, AReaderSeesAWholeObjectWhileTwoWritersReplaceIt) {
  const std::string ones(200'000, '1');
  const std::string twos(100'000, '2');
  ASSERT_TRUE(put("runs/a", ones));
  const auto write = [&](const std::string& bytes) {
    for (int round = 0; round < 10; ++round) EXPECT_TRUE(put("runs/a", bytes));
  };
  const auto first = std::async(std::launch::async, write, ones);
  const auto second = std::async(std::launch::async, write, twos);
  do {
    const std::string seen = content("runs/a");
    ASSERT_TRUE(seen == ones || seen == twos) << seen.size();
    ASSERT_THAT(listed("runs/"), ElementsAre("runs/a"));
  } while (first.wait_for(0s) != std::future_status::ready ||
           second.wait_for(0s) != std::future_status::ready);
}

TEST_F(FolderObjects, WhatAKilledWriterLeftIsHiddenAndGoesWithItsRun) {
  ASSERT_TRUE(put("rows/a/1"));
  scratch.append("archive/rows/a/.unfinished-00", "half");
  EXPECT_THAT(listed("rows/a/"), ElementsAre("rows/a/1"));
  ASSERT_TRUE(remove({"rows/a/1"}));
  EXPECT_FALSE(fs::exists(scratch / "archive/rows/a"));
}

TEST_F(FolderObjects, IsPrivateUnlessItsOwnerHasSharedItWithAGroup) {
  ASSERT_TRUE(put("rows/a/1"));
  EXPECT_EQ(rights("archive"), fs::perms{0700});
  EXPECT_EQ(rights("archive/rows/a/1"), fs::perms{0600});

  fs::permissions(scratch / "archive", fs::perms{02770});
  ASSERT_TRUE(put("runs/a"));
  EXPECT_EQ(rights("archive/runs"), fs::perms{0770});
  EXPECT_EQ(rights("archive/runs/a"), fs::perms{0660});
}

TEST_F(FolderObjects, NoKeyOrLinkLeadsOutOfIt) {
  ASSERT_TRUE(put("runs/a"));
  scratch.append("outside/file", "private");
  fs::create_symlink(scratch / "outside", scratch / "archive/rows");
  fs::create_symlink(scratch / "outside/file", scratch / "archive/runs/link");
  ASSERT_EQ(mkfifo((scratch / "archive/runs/pipe").c_str(), S_IRWXU), 0);

  for (const char* key : {"../outside/file", "rows/file"}) {
    EXPECT_FALSE(get(key)) << key;
    EXPECT_FALSE(put(key)) << key;
    EXPECT_FALSE(remove({key})) << key;
  }
  EXPECT_THAT(get("runs/link").error().message, HasSubstr("symbolic link"));
  EXPECT_THAT(get("runs/pipe").error().message, HasSubstr("not a plain file"));
  EXPECT_THAT(listed("runs/"), ElementsAre("runs/a"));
  EXPECT_EQ(fs::file_size(scratch / "outside/file"), 7);
}

TEST_F(FolderObjects, AVolumeThatIsNotMountedIsNotAnEmptyArchive) {
  store = *open_object_store((scratch / "volume/archive").string());
  EXPECT_THAT(listed(""), ElementsAre(HasSubstr("there is no folder")));
  for (const Error& error :
       {put("runs/a").error(), get("runs/a").error(), remove({"runs/a"}).error()}) {
    EXPECT_EQ(error.kind, ErrorKind::Unsupported);
    EXPECT_THAT(error.message, HasSubstr("there is no folder " + (scratch / "volume").string()));
  }
  EXPECT_FALSE(fs::exists(scratch / "volume"));
}

}  // namespace
}  // namespace rayscope
