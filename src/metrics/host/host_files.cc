#include "metrics/host/host_files.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {

std::string read_host_file(const std::string& path) {
  constexpr std::size_t kMaxBytes = 4U << 20U;
  auto text = read_file(path, kMaxBytes);
  return text ? *std::move(text) : "";
}

std::optional<double> read_host_number(const std::string& path) {
  return parse_double(trim(read_host_file(path)));
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (const auto word : absl::StrSplit(absl::string_view(line.data(), line.size()),
                                        absl::ByAnyChar(" \t\n"), absl::SkipEmpty()))
    words.emplace_back(word.data(), word.size());
  return words;
}

double number_at(const std::vector<std::string_view>& words, std::size_t index) {
  return index < words.size() ? parse_double(words[index]).value_or(0) : 0;
}

std::optional<double> keyed_number(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const auto words = words_of(line);
    if (words.size() > 1 && words[0] == key) return parse_double(words[1]);
  }
  return {};
}

double clock_ticks_per_second() {
  return static_cast<double>(::sysconf(_SC_CLK_TCK));
}

}  // namespace rayscope
