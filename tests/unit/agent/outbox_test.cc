#include "agent/events/outbox.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <future>

#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

LossCounter outbox_losses("outbox_test", "Events that a test's outbox dropped.");

// More than a pipe holds, so that writing it to a pipe blocks until the test reads.
constexpr std::size_t kBatchBytes = 1U << 20U;

// Each batch repeats one letter, so the order of batches reads as a word.
std::string batch_of(char letter) {
  std::string bytes(kBatchBytes, letter);
  return bytes;
}

std::string send_all(Outbox& outbox) {
  std::string letters;
  for (; outbox.peek() != nullptr; outbox.pop()) {
    EXPECT_TRUE(outbox.peek()->bytes == batch_of(outbox.peek()->bytes.front()));
    letters += outbox.peek()->bytes.front();
  }
  return letters;
}

// Runs spill() and holds its first write up, by putting a named pipe where it writes.
class HungWrite {
 public:
  HungWrite(Outbox& outbox, const ScratchFolder& folder) : path_(folder / "unfinished") {
    EXPECT_EQ(mkfifo(path_.c_str(), 0600), 0);
    spilling_ = std::async(std::launch::async, [&outbox] { outbox.spill(); });
    pipe_.open(path_, std::ios::binary);  // returns once spill() has opened the other end
    std::filesystem::remove(path_);
  }

  // Lets the write end as if the disk had taken it.
  void succeed(const std::string& bytes) {
    std::ofstream(path_, std::ios::binary) << bytes;
    EXPECT_TRUE(finish() == bytes);
  }

  // Lets the write end. Unless succeed() calls this, it leaves no file and so has failed.
  std::string finish() {
    std::string written(std::istreambuf_iterator<char>(pipe_), {});
    spilling_.get();
    return written;
  }

 private:
  std::filesystem::path path_;
  std::future<void> spilling_;
  std::ifstream pipe_;
};

struct OutboxTest : testing::Test {
  static OutboxLimits limits(Millis max_disk_wait) {
    return {.batch_bytes = kBatchBytes,
            .memory_bytes = kBatchBytes,
            .max_memory_bytes = 4 * kBatchBytes,
            .max_disk_wait = max_disk_wait};
  }

  void add(std::string_view letters) {
    for (const char letter : letters) outbox.add(batch_of(letter), 1);
  }

  ScratchFolder folder;
  Outbox outbox{folder.path(), outbox_losses, limits(0ms)};
};

TEST_F(OutboxTest, AddsWhileAWriteHangsAndKeepsTheOrder) {
  add("ab");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  ASSERT_TRUE(outbox.needs_spill());
  HungWrite write(outbox, folder);
  add("cd");
  write.succeed(batch_of('a'));
  EXPECT_FALSE(outbox.needs_spill());
  EXPECT_EQ(send_all(outbox), "abcd");
  EXPECT_EQ(outbox.dropped(), 0);
}

TEST_F(OutboxTest, SendsWhileAWriteHangsAndSendsNothingTwice) {
  add("ab");
  HungWrite write(outbox, folder);
  EXPECT_EQ(send_all(outbox), "ab");
  write.succeed(batch_of('a'));
  EXPECT_EQ(send_all(outbox), "");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(OutboxTest, AFailedWriteLosesNothingThatWasSentMeanwhile) {
  add("ab");
  HungWrite write(outbox, folder);
  EXPECT_EQ(send_all(outbox), "ab");
  write.finish();
  EXPECT_EQ(outbox.dropped(), 0);
}

TEST_F(OutboxTest, DropsAndCountsWhatExceedsMemoryWhileAWriteHangs) {
  const std::int64_t counted_before = outbox_losses.value();
  add("ab");
  HungWrite write(outbox, folder);
  add("cdef");
  EXPECT_EQ(outbox.dropped(), 2);
  EXPECT_EQ(outbox_losses.value() - counted_before, 2);
  write.succeed(batch_of('a'));
  add("g");
  EXPECT_EQ(send_all(outbox), "abcdg");
}

TEST_F(OutboxTest, AppendsNothingToTheBatchThatIsBeingWritten) {
  Outbox roomy(folder.path(), outbox_losses, {.batch_bytes = 2 * kBatchBytes, .memory_bytes = 0});
  roomy.add(batch_of('a'), 1);
  HungWrite write(roomy, folder);
  roomy.add(batch_of('b'), 1);
  write.succeed(batch_of('a'));
  EXPECT_EQ(send_all(roomy), "ab");
}

TEST_F(OutboxTest, AddsAndSpillsWhileAReadHangs) {
  add("ab");
  outbox.spill();
  const std::filesystem::path file = folder / "000000000001-1";
  ASSERT_TRUE(std::filesystem::remove(file));
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  auto reading = std::async(std::launch::async, [&] { outbox.peek(); });
  std::ofstream pipe(file, std::ios::binary);  // returns once peek() has opened the other end
  add("c");
  outbox.spill();
  pipe << batch_of('a');
  pipe.close();
  reading.get();
  EXPECT_EQ(send_all(outbox), "abc");
}

TEST_F(OutboxTest, ABurstLargerThanMemoryWaitsForTheDiskAndLosesNothing) {
  Outbox patient(folder.path(), outbox_losses, limits(1h));
  const std::string letters = "abcdefghijklmnop";
  auto adding = std::async(std::launch::async, [&] {
    for (const char letter : letters) patient.add(batch_of(letter), 1);
  });
  while (adding.wait_for(1ms) != std::future_status::ready) patient.spill();
  EXPECT_EQ(patient.dropped(), 0);
  EXPECT_EQ(send_all(patient), letters);
}

TEST_F(OutboxTest, ANewOutboxSendsTheFilesThatWereNotAcknowledged) {
  add("abcd");
  outbox.spill();
  outbox.peek();
  outbox.pop();
  outbox.peek();
  folder.append("unfinished", "half a batch");
  Outbox next(folder.path(), outbox_losses, limits(0ms));
  for (const char letter : {'x', 'y'}) next.add(batch_of(letter), 1);
  next.spill();
  EXPECT_EQ(send_all(next), "bcxy");
}

}  // namespace
}  // namespace rayscope
