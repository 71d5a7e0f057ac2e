#pragma once

#include <functional>
#include <map>

#include "archive/objects/object_store.h"
#include "base/mutex.h"
#include "base/text.h"

namespace rayscope {

// Objects in memory. `before` may fail a request, or change the objects under it.
class FakeArchive final : public ObjectStore {
 public:
  struct Object {
    std::string bytes;
    std::int64_t modified_ms = unix_ms();
  };

  mutable std::map<std::string, Object, std::less<>> objects;
  std::function<Status(std::string_view method, std::string_view key)> before =
      [](std::string_view, std::string_view) { return Status(); };

  const std::string& url() const override { return url_; }

  Status put(std::string_view key, std::string_view bytes, Deadline) const override {
    const MutexLock lock(mutex_);
    TRY(before("PUT", key));
    objects[std::string(key)] = {std::string(bytes)};
    return before("REPLY", key);
  }

  Result<std::string> get(std::string_view key, Deadline) const override {
    const MutexLock lock(mutex_);
    TRY(before("GET", key));
    const auto found = objects.find(key);
    if (found == objects.end()) return Error{ErrorKind::NotFound, "no such object"};
    return found->second.bytes;
  }

  Result<ObjectListing> list(std::string_view prefix, Deadline) const override {
    const MutexLock lock(mutex_);
    TRY(before("LIST", prefix));
    ObjectListing listing;
    for (const auto& [key, object] : objects) {
      if (key.starts_with(prefix))
        listing.objects.push_back({key, std::ssize(object.bytes), object.modified_ms});
    }
    return listing;
  }

  Status remove(std::span<const std::string> keys, Deadline) const override {
    const MutexLock lock(mutex_);
    for (const std::string& key : keys) {
      TRY(before("DELETE", key));
      objects.erase(key);
    }
    return {};
  }

 private:
  const std::string url_ = "s3://fake/" + random_hex(4);
  mutable Mutex mutex_;
};

}  // namespace rayscope
