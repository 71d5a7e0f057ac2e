#include "libraries/session_files.h"

#include <array>

#include "base/counters.h"
#include "base/text.h"

namespace rayscope {
namespace {

LossCounter skipped_bytes("library_log_bytes_skipped",
                          "Bytes of the libraries' logs that came too fast to be read for facts.");

}  // namespace

std::string_view log_subfolder(SessionFolder folder) {
  constexpr std::array<std::string_view, 3> kNames = {"ray-data", "serve", "train"};
  return kNames.at(static_cast<std::size_t>(folder));
}

Status FileTails::read_new(SessionFiles& files, const Reading& reading, const Take& take) {
  TRY_ASSIGN(const std::vector<SessionFile> found, files.list(reading.folder, reading.glob));
  std::map<std::string, std::int64_t>& offsets = offsets_[reading.glob];
  std::erase_if(offsets, [&](const auto& entry) {
    return !std::ranges::binary_search(found, entry.first, {}, &SessionFile::name);
  });
  for (const SessionFile& file : found) {
    std::int64_t& offset = offsets[file.name];
    if (file.size == offset) continue;
    if (file.size && *file.size < offset) offset = 0;  // it was rotated
    TRY_ASSIGN(std::string bytes, files.read(file, offset, reading.max_bytes));
    std::size_t begin = 0;
    if (std::ssize(bytes) == reading.max_bytes) {
      TRY_ASSIGN(const std::int64_t size, files.measure(file));
      if (const std::int64_t skipped = size - reading.max_bytes - offset; skipped > 0) {
        TRY_ASSIGN(bytes, files.read(file, offset + skipped, reading.max_bytes));
        if (reading.needs_all) skipped_bytes.add(skipped);
        offset += skipped;
        begin = bytes.find('\n') + 1;
      }
    }
    const std::size_t end = bytes.rfind('\n') + 1;
    offset += static_cast<std::int64_t>(end);
    if (end > begin) take(file, std::string_view(bytes).substr(begin, end - begin));
  }
  return {};
}

std::vector<std::string_view> split_entries(std::string_view lines,
                                            bool (*begins_entry)(std::string_view line)) {
  std::vector<std::string_view> entries;
  for (const std::string_view line : split(lines, '\n')) {
    if (begins_entry(line)) {
      entries.push_back(line);
    } else if (!entries.empty() && !line.empty()) {
      entries.back() = {entries.back().begin(), line.end()};
    }
  }
  return entries;
}

}  // namespace rayscope
