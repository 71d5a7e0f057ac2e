#pragma once

#include "archive/objects/object_store.h"

namespace rayscope {

// Adds one reply of ListObjectsV2 to `listing`, with `key_start` cut from each key. Returns the
// token of the next page, which is empty after the last.
Result<std::string> read_listing_page(std::string_view xml, std::string_view key_start,
                                      ObjectListing& listing);

}  // namespace rayscope
