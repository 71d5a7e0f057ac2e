#include "libraries/record_book.h"

#include <algorithm>

#include "base/counters.h"
#include "base/text.h"
#include "model/traceback.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestError = 8000;

LossCounter forgotten_records("library_records_forgotten",
                              "Datasets, replicas, ranks and trials whose files are no longer "
                              "remembered. Their stored rows stay.");

}  // namespace

boost::json::object& RecordBook::edit(const std::string& key) {
  Entry& entry = entries_[key];
  entry.version = ++version_;
  entry.bytes = 0;
  return entry.record.as_object();
}

const Json& RecordBook::get(const std::string& key) const {
  static const Json kNone;
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second.record : kNone;
}

void RecordBook::visit_changed(
    std::int64_t since_version,
    const std::function<void(const std::string&, const Json&)>& visit) const {
  if (since_version >= version_) return;
  for (const auto& [key, entry] : entries_) {
    if (entry.version > since_version) visit(key, entry.record);
  }
}

void RecordBook::trim(std::size_t max_bytes) {
  if (std::exchange(trimmed_version_, version_) == version_) return;
  std::size_t total = 0;
  for (auto& [key, entry] : entries_) {
    if (entry.bytes == 0) entry.bytes = key.size() + to_json(entry.record).size();
    total += entry.bytes;
  }
  if (total <= max_bytes) return;
  std::map<std::int64_t, std::string> by_age;
  for (const auto& [key, entry] : entries_) by_age[entry.version] = key;
  for (auto oldest = by_age.begin(); total > max_bytes; ++oldest) {
    total -= entries_.extract(oldest->second).mapped().bytes;
    forgotten_records.add();
  }
}

std::string kept_error(std::string_view text) {
  if (text.size() > kLongestError) {
    text.remove_prefix(text.size() - kLongestError);
    // Half a line could be half a secret, which would not be known for one.
    text.remove_prefix(std::min(text.size(), text.find('\n')));
  }
  return valid_utf8(trim(without_colours(text)));
}

}  // namespace rayscope
