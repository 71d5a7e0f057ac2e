#include "archive/objects/s3_listing.h"

#include <ctime>
#include <pugixml.hpp>

#include "archive/objects/object_key.h"
#include "archive/objects/s3_errors.h"
#include "base/text.h"

namespace rayscope {
namespace {

// From "2026-01-31T08:30:15.250Z". Drops the fraction, which most stores leave at zero.
std::optional<std::int64_t> listed_time_ms(const char* text) {
  std::tm fields{};
  if (strptime(text, "%Y-%m-%dT%H:%M:%S", &fields) == nullptr) return std::nullopt;
  return timegm(&fields) * 1000;
}

// Nothing if the archive cannot have written it, as with the marker that a console makes for a
// folder.
std::optional<std::string_view> key_below(std::string_view key_start, std::string_view key) {
  if (!key.starts_with(key_start)) return std::nullopt;
  key.remove_prefix(key_start.size());
  return is_object_key(key) ? std::optional(key) : std::nullopt;
}

}  // namespace

Result<std::string> read_listing_page(std::string_view xml, std::string_view key_start,
                                      ObjectListing& listing) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8))
    return not_an_s3_reply();
  const pugi::xml_node page = document.child("ListBucketResult");
  if (!page) return not_an_s3_reply();

  for (const pugi::xml_node& entry : page.children("Contents")) {
    const auto key = key_below(key_start, entry.child_value("Key"));
    if (!key) continue;
    const char* modified = entry.child_value("LastModified");
    const auto modified_ms = listed_time_ms(modified);
    const auto size = parse_int(entry.child_value("Size"));
    if (!modified_ms || !size || *size < 0) return not_an_s3_reply();
    listing.objects.push_back({std::string(*key), *size, *modified_ms,
                               std::string(entry.child_value("ETag")) + modified});
  }
  for (const pugi::xml_node& entry : page.children("CommonPrefixes")) {
    const auto folder = key_below(key_start, folder_of_key(entry.child_value("Prefix")));
    if (folder) listing.folders.push_back(std::string(*folder) + '/');
  }

  if (!page.child("IsTruncated").text().as_bool()) return std::string();
  std::string token = page.child_value("NextContinuationToken");
  if (token.empty())
    return Error{ErrorKind::Unsupported, "the store does not support ListObjectsV2."};
  return token;
}

}  // namespace rayscope
