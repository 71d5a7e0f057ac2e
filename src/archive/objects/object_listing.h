#pragma once

#include "archive/objects/object_store.h"

namespace rayscope {

// A listing is held in memory, so one with more entries than this fails.
inline constexpr std::size_t kMaxListedEntries = 1'000'000;

inline Status check_listing_size(const ObjectListing& listing, std::string_view place) {
  if (listing.objects.size() + listing.folders.size() <= kMaxListedEntries) return {};
  return fail(ErrorKind::Overloaded, "cannot list {}: it has more than {} entries.", place,
              kMaxListedEntries);
}

// Also drops repeats, which a listing of something that changes meanwhile may have.
inline void sort_listing(ObjectListing& listing) {
  auto& [objects, folders] = listing;
  std::ranges::sort(objects, {}, &StoredObject::key);
  objects.erase(std::ranges::unique(objects, {}, &StoredObject::key).begin(), objects.end());
  std::ranges::sort(folders);
  folders.erase(std::ranges::unique(folders).begin(), folders.end());
}

}  // namespace rayscope
