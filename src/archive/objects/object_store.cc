#include "archive/objects/object_store.h"

#include <absl/strings/ascii.h>

#include <filesystem>

#include "archive/objects/folder_store.h"
#include "archive/objects/object_key.h"
#include "archive/objects/s3_store.h"
#include "aws/profiles.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

std::string_view without_end_slashes(std::string_view text) {
  return text.substr(0, text.find_last_not_of('/') + 1);
}

// Looser than AWS's rule of today, because its old buckets and other stores allow more.
bool is_bucket_name(std::string_view name) {
  const auto may_be_in_name = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '-' || letter == '.' || letter == '_';
  };
  return !name.empty() && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, may_be_in_name);
}

Result<Objects> open_bucket(std::string_view place) {
  const std::string_view bucket = place.substr(0, place.find('/'));
  // The URL is not quoted, because this form has a secret in it.
  if (bucket.find(':') != std::string_view::npos) {
    return invalid(
        "an archive's URL is s3://BUCKET/PREFIX, with no host, port or keys. Put those in "
        "AWS_ENDPOINT_URL_S3, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  }
  if (!is_bucket_name(bucket))
    return invalid("{} is not a bucket's name. Write s3://BUCKET/PREFIX.", quote(bucket));
  const std::string_view prefix =
      without_end_slashes(place.substr(std::min(place.size(), bucket.size() + 1)));
  if (!prefix.empty() && (!is_object_key(prefix) || valid_utf8(prefix) != prefix)) {
    return invalid(
        "{} cannot be an archive's prefix. It must be UTF-8, with no '//', no control character, "
        "and no part that is '.' or '..'.",
        quote(prefix));
  }
  return make_s3_store(std::string(bucket), std::string(prefix));
}

Result<Objects> open_folder(const std::string& typed) {
  const std::string expanded = aws::expand_home(typed == "~" ? "~/" : typed);
  if (expanded.starts_with("~/")) return invalid("cannot find {}: HOME is not set.", quote(typed));
  std::error_code error;
  const std::string path = std::filesystem::absolute(expanded, error).lexically_normal();
  if (error) return invalid("cannot find the folder {}: {}", quote(typed), error.message());
  if (without_end_slashes(path).empty()) return invalid("/ cannot be an archive.");
  return make_folder_store(std::string(without_end_slashes(path)));
}

}  // namespace

Result<Objects> open_object_store(std::string_view url) {
  if (url.empty()) return invalid("an archive is s3://BUCKET/PREFIX or a folder, and not empty.");
  const std::size_t scheme_end = url.find(":/");
  if (scheme_end == std::string_view::npos || url.find('/') < scheme_end)
    return open_folder(std::string(url));
  const std::string scheme = to_lower(url.substr(0, scheme_end));
  const std::string_view rest = url.substr(scheme_end + 1);
  if (scheme == "s3") {
    if (rest.starts_with("//")) return open_bucket(rest.substr(2));
    return invalid("an archive in a bucket is written with two slashes: s3://BUCKET/PREFIX.");
  }
  if (scheme == "file") {
    if (rest.starts_with("///")) return open_folder(std::string(rest.substr(2)));
    return invalid("{} needs a whole path, as in file:///mnt/archive.", quote(url));
  }
  return invalid(
      "an archive is s3://BUCKET/PREFIX or a folder, not a URL of the kind {}. For another store "
      "that speaks S3, write s3://BUCKET/PREFIX and set AWS_ENDPOINT_URL_S3{}.",
      quote(scheme + "://"),
      scheme == "gs" ? "=https://storage.googleapis.com, with HMAC keys" : " to its address");
}

}  // namespace rayscope
