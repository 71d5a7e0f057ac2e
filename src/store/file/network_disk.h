#pragma once

#include <string>

// A live store must be on a local disk. SQLite's write-ahead log needs memory that all users of
// the file share, and two hosts cannot share memory.

namespace rayscope {

// Whether other hosts may have the same file or folder. It need not exist yet.
bool is_on_network_disk(const std::string& path);

// TMPDIR, unless that is unset or on a network disk.
std::string local_temp_folder(const std::string& otherwise);

}  // namespace rayscope
