#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/result.h"

// The environment, small files and process-wide settings.
namespace rayscope {

// Unset and empty are the same.
std::optional<std::string> env(const char* name);
bool env_flag(const char* name);
// These fail on a value that they cannot read.
Result<std::int64_t> size_setting(const char* name, std::int64_t fallback);
Result<bool> flag_setting(const char* name, bool fallback);

std::string errno_text();

// Fails with NotFound if the file is missing, and InvalidArgument if it is larger than `max_bytes`.
Result<std::string> read_file(const std::string& path, std::size_t max_bytes = 1U << 20U);

// Call first in main().
void prepare_process();

// Hands the heap's free pages back to the kernel, after a burst of work.
void release_free_memory();

// Holds SIGINT, SIGTERM and SIGHUP for wait_for_stop_signal(). Call before starting any thread.
void block_stop_signals();
int wait_for_stop_signal();

}  // namespace rayscope
