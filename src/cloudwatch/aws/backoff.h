#pragma once

#include <random>

#include "base/clock.h"

namespace rayscope::cloudwatch {

// Between half of `pause` and all of it, so that the nodes of a cluster do not call in step.
inline Millis jittered(Millis pause) {
  thread_local std::minstd_rand random(std::random_device{}());
  return Millis(std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
}

// Pauses that double with each failure in a row.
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

}  // namespace rayscope::cloudwatch
