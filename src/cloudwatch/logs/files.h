#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rayscope::cloudwatch {

struct FoundFile {
  std::string key;  // survives renames and links, but differs when an inode is reused
  std::string path;
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified_ms = 0;
  std::int64_t born_ms = 0;  // 0 if the file system does not say
};

// Nothing unless it is a regular file.
std::optional<FoundFile> inspect_file(const std::string& path);

// The files that an absolute glob matches, with their rotated forms (NAME.1). `**` crosses folders.
std::vector<FoundFile> find_files(const std::string& glob);

}  // namespace rayscope::cloudwatch
