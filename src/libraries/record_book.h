#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/json.h"

namespace rayscope {

// What the libraries' files have said so far about each dataset, replica, run and trial, as one
// JSON object under a key such as "replica/ID". An agent sends the server those that have changed.
class RecordBook {
 public:
  // Adds the record if it is new, and counts it as changed.
  boost::json::object& edit(const std::string& key);
  // Null if there is no such record.
  const Json& get(const std::string& key) const;

  // Grows with each change.
  std::int64_t version() const { return version_; }
  void visit_changed(std::int64_t since_version,
                     const std::function<void(const std::string&, const Json&)>& visit) const;

  // Forgets the records that changed longest ago, until the rest fit the bound.
  void trim(std::size_t max_bytes = 32U << 20U);

 private:
  struct Entry {
    Json record = boost::json::object();
    std::int64_t version = 0;
    std::size_t bytes = 0;  // 0 until trim() has measured it
  };

  std::map<std::string, Entry> entries_;
  std::int64_t version_ = 0;
  std::int64_t trimmed_version_ = 0;
};

// The end of an error's text, without colour codes, at a length that suits a record.
std::string kept_error(std::string_view text);

}  // namespace rayscope
