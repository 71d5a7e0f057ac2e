#include "processes/growth.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <functional>

namespace rayscope {
namespace {

constexpr std::int64_t kEpochMs = 1'800'000'000'000;
constexpr double kStep = 2.5;

// Returns the first second at which the figure was taken for steadily growing, or 0.
double first_steady(double seconds, const std::function<double(double)>& figure,
                    Growth* then = nullptr) {
  FigureHistory history;
  for (int step = 0; step * kStep <= seconds; ++step) {
    history.add(kEpochMs + std::llround(step * kStep * 1000), figure(step * kStep));
    if (const auto growth = history.growth(64); growth && growth->per_second > 0) {
      if (then != nullptr) *then = *growth;
      return step * kStep;
    }
  }
  return 0;
}

TEST(Growth, ALeakIsFoundWithItsStartAndRate) {
  EXPECT_TRUE(rc::check([] {
    const double start = *rc::gen::inRange(0, 600);
    const double rate = *rc::gen::inRange(3, 200);
    Growth growth;
    const double found = first_steady(
        start + 60, [&](double t) { return 100 + std::max(0.0, t - start) * rate; }, &growth);
    RC_ASSERT(found > start + 35 && found < start + 48);
    RC_ASSERT(std::abs(static_cast<double>(growth.since_ms - kEpochMs) / 1000 - start) < 6);
    RC_ASSERT(growth.per_second > 0.75 * rate && growth.per_second < 1.1 * rate);
  }));
}

TEST(Growth, ALeakInRareStepsOrUnderSwingsIsFoundLater) {
  EXPECT_GT(first_steady(4000, [](double t) { return 100 + 50 * std::floor(t / 100); }), 100);
  EXPECT_GT(first_steady(4000, [](double t) { return 0.5 * t + 40 * std::fmod(t, 20); }), 40);
}

TEST(Growth, ACacheThatFillsInHalfAMinuteIsNone) {
  EXPECT_TRUE(rc::check([] {
    const double start = *rc::gen::inRange(0, 300);
    const double lasts = *rc::gen::inRange(1, 33);
    RC_ASSERT(first_steady(start + 600, [&](double t) {
                return 100 + 30 * std::clamp(t - start, 0.0, lasts);
              }) == 0);
  }));
}

TEST(Growth, AStartAndThenATrickleIsNone) {
  EXPECT_EQ(first_steady(300, [](double t) { return t < 2 ? 1 : 120 + 0.01 * t; }), 0);
}

TEST(Growth, ARiseToAnEarlierPeakIsNone) {
  EXPECT_EQ(
      first_steady(9000, [](double t) { return t < 10 ? 3100 : 100 + 30 * std::fmod(t, 100); }), 0);
  EXPECT_EQ(first_steady(9000, [](double t) { return 500 + 400 * std::sin(t / 4); }), 0);
}

TEST(Growth, GrowthThatHasEndedKeepsItsStart) {
  FigureHistory history;
  for (std::int64_t second = 0; second < 300; second += 2)
    history.add(kEpochMs + second * 1000,
                100 + 20 * static_cast<double>(std::clamp<std::int64_t>(second - 200, 0, 60)));
  const Growth growth = history.growth(64).value();
  EXPECT_EQ(growth.per_second, 0);
  EXPECT_EQ(growth.since_ms, kEpochMs + 200'000);
  EXPECT_EQ(growth.from, 100);
  history.add(kEpochMs, 5000);
  EXPECT_FALSE(history.growth(64)) << "a clock that is set back starts it anew";
}

}  // namespace
}  // namespace rayscope
