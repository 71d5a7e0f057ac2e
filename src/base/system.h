#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "base/result.h"

// The environment, small files and process-wide settings.
namespace rayscope {

// Returns nothing if the variable is unset or empty.
std::optional<std::string> env(const char* name);
bool env_flag(const char* name);
// These read an environment variable, and fail if it is set to something that they cannot parse.
Result<std::int64_t> size_setting(const char* name, std::int64_t fallback);
Result<bool> flag_setting(const char* name, bool fallback);

std::string errno_text();

// Fails with NotFound if the file is missing, and InvalidArgument if it is larger than `max_bytes`.
Result<std::string> read_file(const std::string& path, std::size_t max_bytes = 1U << 20U);

// Sets up name lookup, the allocator and the limit on open files. Call it first in main().
void prepare_process();

// The CPU time that the calling thread has used.
std::chrono::nanoseconds thread_cpu_time();

// Hands the heap's free pages back to the kernel, after a burst of work.
void release_free_memory();

// Blocks SIGINT, SIGTERM and SIGHUP, so that only wait_for_stop_signal() receives them. Call it
// before starting any thread.
void block_stop_signals();
int wait_for_stop_signal();

}  // namespace rayscope
