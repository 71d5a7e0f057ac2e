#include "base/counters.h"

#include <algorithm>

namespace rayscope {
namespace {

constinit const Counter* first_counter = nullptr;

}  // namespace

Counter::Counter(std::string_view name, std::string_view help, bool is_loss) noexcept
    : name_(name), help_(help), is_loss_(is_loss), next_(first_counter) {
  first_counter = this;
}

std::vector<const Counter*> Counter::all() {
  std::vector<const Counter*> counters;
  for (const Counter* counter = first_counter; counter != nullptr; counter = counter->next_) {
    counters.push_back(counter);
  }
  std::ranges::sort(counters, {}, &Counter::name);
  return counters;
}

}  // namespace rayscope
