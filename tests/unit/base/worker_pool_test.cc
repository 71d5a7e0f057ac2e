#include "base/worker_pool.h"

#include <gtest/gtest.h>

#include <future>
#include <stdexcept>

#include "base/clock.h"

namespace rayscope {
namespace {

TEST(WorkerPool, RefusesJobsWhenFullAndSurvivesOneThatThrows) {
  std::promise<void> release;
  std::promise<void> queued_job_ran;
  WorkerPool pool(1, 1);
  EXPECT_TRUE(pool.submit([&] {
    release.get_future().wait();
    throw std::runtime_error("as the test intends");
  }));
  EXPECT_TRUE(pool.submit([&] { queued_job_ran.set_value(); }));
  EXPECT_FALSE(pool.submit([] {}));
  release.set_value();
  EXPECT_EQ(queued_job_ran.get_future().wait_for(30s), std::future_status::ready);
}

}  // namespace
}  // namespace rayscope
