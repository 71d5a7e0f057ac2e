#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

namespace rayscope {

// A process-wide count that `/metrics` shows. Define each one at namespace scope, beside the code
// that it counts; it must live as long as the process.
class Counter {
 public:
  // Shown as `rayscope_<name>_total`.
  Counter(std::string_view name, std::string_view help) noexcept : Counter(name, help, false) {}
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;

  void add(std::int64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  std::int64_t value() const { return value_.load(std::memory_order_relaxed); }
  std::string_view name() const { return name_; }
  std::string_view help() const { return help_; }
  bool is_loss() const { return is_loss_; }

  // Sorted by name.
  static std::vector<const Counter*> all();

 protected:
  Counter(std::string_view name, std::string_view help, bool is_loss) noexcept;

 private:
  std::string_view name_;
  std::string_view help_;
  bool is_loss_;
  const Counter* next_;
  std::atomic<std::int64_t> value_{0};
};

// One way in which data is lost. Shown as `rayscope_lost_total{kind="<kind>"}`.
class LossCounter : public Counter {
 public:
  LossCounter(std::string_view kind, std::string_view help) noexcept : Counter(kind, help, true) {}
};

}  // namespace rayscope
