#include "metrics/host/host_files.h"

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
  constexpr std::string_view kBlanks = " \t\n";
  std::vector<std::string_view> words;
  for (std::size_t start = line.find_first_not_of(kBlanks); start != std::string_view::npos;) {
    const std::size_t end = line.find_first_of(kBlanks, start);
    words.push_back(line.substr(start, end - start));
    start = line.find_first_not_of(kBlanks, end);
  }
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
