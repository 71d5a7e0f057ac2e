#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace rayscope {

inline constexpr std::size_t kMaxObjectBytes = 128U << 20U;

struct StoredObject {
  std::string key;
  std::int64_t size = 0;
  std::int64_t modified_ms = 0;  // by the store's clock
  std::string version;           // changes whenever the content does
};

// Both lists are sorted.
struct ObjectListing {
  std::vector<StoredObject> objects;
  std::vector<std::string> folders;  // as keys that end in a slash
};

// A prefix of an S3 bucket, or a folder. Keys are relative to it. Safe to use from any thread.
// Each error names the place and the cause. Unavailable and Timeout may pass by themselves.
// Unsupported needs a person, as with wrong keys, a missing right or a missing bucket.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  // s3://bucket/prefix or an absolute path, with no slash at its end.
  virtual const std::string& url() const = 0;
  // A reader sees all of the new content or none. Once this returns, it survives a power cut.
  virtual Status put(std::string_view key, std::string_view bytes, Deadline deadline) const = 0;
  // Fails with NotFound if the object is missing, and for no other reason.
  virtual Result<std::string> get(std::string_view key, Deadline deadline) const = 0;
  // All whose keys begin with `prefix`. What lies beyond a further slash is given as a folder.
  // Fails with NotFound if the archive is a folder that does not exist.
  virtual Result<ObjectListing> list(std::string_view prefix, Deadline deadline) const = 0;
  // A missing object is no error.
  virtual Status remove(std::span<const std::string> keys, Deadline deadline) const = 0;
};

using Objects = std::shared_ptr<const ObjectStore>;

// Checks only the form of `url`, and does no I/O.
Result<Objects> open_object_store(std::string_view url);

}  // namespace rayscope
