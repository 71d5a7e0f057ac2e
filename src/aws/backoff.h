#pragma once

#include <random>

#include "base/clock.h"

namespace rayscope::aws {

// A random time between half of `pause` and all of it, so that nodes do not all call at once.
inline Millis jittered(Millis pause) {
  thread_local std::minstd_rand random(std::random_device{}());
  return Millis(std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
}

// Exponential backoff with jitter.
class Backoff {
 public:
  Millis next() {
    ceiling_ = std::clamp<Millis>(2 * ceiling_, 500ms, 30s);
    return jittered(ceiling_);
  }
  void reset() { ceiling_ = 0ms; }

 private:
  Millis ceiling_ = 0ms;
};

}  // namespace rayscope::aws
