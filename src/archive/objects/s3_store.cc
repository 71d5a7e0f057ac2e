#include "archive/objects/s3_store.h"

#include <pugixml.hpp>
#include <sstream>

#include "archive/objects/object_key.h"
#include "archive/objects/object_listing.h"
#include "archive/objects/s3_bucket.h"
#include "archive/objects/s3_errors.h"
#include "archive/objects/s3_listing.h"
#include "aws/signature.h"
#include "base/parallel.h"

namespace rayscope {
namespace {

constexpr std::size_t kDeletesAtOnce = 16;
constexpr std::size_t kLargestDeleteBatch = 1000;  // S3's limit

bool may_pass(const Error& error) {
  return error.kind == ErrorKind::Unavailable || error.kind == ErrorKind::Timeout;
}

std::string batch_delete_request(const std::string& key_start, std::span<const std::string> keys) {
  pugi::xml_document document;
  pugi::xml_node request = document.append_child("Delete");
  request.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  for (const std::string& key : keys)
    request.append_child("Object").append_child("Key").text() = (key_start + key).c_str();
  request.append_child("Quiet").text() = true;
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return std::move(text).str();
}

bool says_all_are_deleted(std::string_view reply) {
  pugi::xml_document document;
  if (!document.load_buffer(reply.data(), reply.size())) return false;
  const pugi::xml_node result = document.child("DeleteResult");
  return !result.empty() && result.child("Error").empty();
}

class S3Store final : public ObjectStore {
 public:
  S3Store(std::string bucket, std::string prefix)
      : url_(fmt::format("s3://{}{}{}", bucket, prefix.empty() ? "" : "/", prefix)),
        key_start_(prefix.empty() ? "" : std::move(prefix) + '/'),
        bucket_(std::move(bucket)) {}

  const std::string& url() const override { return url_; }

  Status put(std::string_view key, std::string_view bytes, Deadline deadline) const override {
    TRY(check_object_key(key));
    if (bytes.size() > kMaxObjectBytes)
      return failure("write", key, invalid("it is larger than {} bytes.", kMaxObjectBytes));
    const auto reply = bucket_.call({kPutObject, whole_key(key), {}, bytes}, deadline);
    if (!reply) return failure("write", key, cause_of_refused_write(reply.error(), key, deadline));
    // A web server that says yes to everything must not pass for a store.
    if (!find_field(reply->headers, "ETag")) return failure("write", key, not_an_s3_reply());
    return {};
  }

  Result<std::string> get(std::string_view key, Deadline deadline) const override {
    TRY(check_object_key(key));
    auto reply = bucket_.call({kGetObject, whole_key(key)}, deadline);
    if (reply) return std::move(reply->body);
    // AWS denies the read of a missing object to those who may not list the whole bucket.
    const ErrorKind kind = reply.error().kind;
    if (kind == ErrorKind::NotFound ||
        (kind == ErrorKind::Unauthenticated && is_unlisted(key, deadline))) {
      return fail(ErrorKind::NotFound, "there is no object {}/{}.", url_, key);
    }
    return failure("read", key, reply.error());
  }

  Result<ObjectListing> list(std::string_view prefix, Deadline deadline) const override {
    const std::string place = fmt::format("{}/{}", url_, prefix);
    ObjectListing listing;
    std::string token;
    do {
      S3Call call = listing_call(prefix);
      if (!token.empty()) call.query.emplace_back("continuation-token", token);
      const auto reply = bucket_.call(call, deadline);
      auto next = reply ? read_listing_page(reply->body, key_start_, listing) : reply.error();
      if (!next) return failure("list", prefix, next.error());
      if (!token.empty() && *next == token) return failure("list", prefix, not_an_s3_reply());
      TRY(check_listing_size(listing, place));
      token = *std::move(next);
    } while (!token.empty());
    sort_listing(listing);
    return listing;
  }

  Status remove(std::span<const std::string> keys, Deadline deadline) const override {
    for (const std::string& key : keys) TRY(check_object_key(key));
    while (!keys.empty()) {
      const auto batch = keys.first(std::min(keys.size(), kLargestDeleteBatch));
      TRY(batch.size() == 1 ? remove_each(batch, deadline) : remove_batch(batch, deadline));
      keys = keys.subspan(batch.size());
    }
    return {};
  }

 private:
  // Not every store has DeleteObjects. Single requests also find the object that is refused.
  Status remove_batch(std::span<const std::string> keys, Deadline deadline) const {
    const std::string body = batch_delete_request(key_start_, keys);
    const auto reply = bucket_.call(
        {kDeleteObjects,
         "",
         {{"delete", ""}},
         body,
         {{"Content-MD5", aws::content_md5(body)}, {"Content-Type", "application/xml"}}},
        deadline);
    if (reply && says_all_are_deleted(reply->body)) return {};
    if (!reply && may_pass(reply.error())) return failure("delete", keys.front(), reply.error());
    return remove_each(keys, deadline);
  }

  Status remove_each(std::span<const std::string> keys, Deadline deadline) const {
    std::vector<Status> outcomes(std::min(keys.size(), kDeletesAtOnce));
    in_parallel(outcomes.size(), [&](std::size_t lane) {
      for (std::size_t at = lane; at < keys.size() && outcomes[lane]; at += outcomes.size()) {
        const auto reply = bucket_.call({kDeleteObject, whole_key(keys[at])}, deadline);
        if (!reply && reply.error().kind != ErrorKind::NotFound)
          outcomes[lane] = failure("delete", keys[at], reply.error());
      }
    });
    for (const Status& outcome : outcomes) TRY(outcome);
    return {};
  }

  std::string whole_key(std::string_view key) const { return key_start_ + std::string(key); }

  S3Call listing_call(std::string_view prefix) const {
    return {
        kListObjects, "", {{"delimiter", "/"}, {"list-type", "2"}, {"prefix", whole_key(prefix)}}};
  }

  bool is_unlisted(std::string_view key, Deadline deadline) const {
    const auto listing = list(key, deadline);
    return listing && (listing->objects.empty() || listing->objects.front().key != key);
  }

  // Some stores answer a write to a missing bucket with AccessDenied. A read tells the two apart.
  Error cause_of_refused_write(const Error& refusal, std::string_view key,
                               Deadline deadline) const {
    if (refusal.kind != ErrorKind::Unauthenticated) return refusal;
    const auto reply = bucket_.call(listing_call(key), deadline);
    return !reply && reply.error().kind == ErrorKind::Unsupported ? reply.error() : refusal;
  }

  // To the callers, Unauthenticated would mean that their own user's token is wrong.
  Error failure(std::string_view verb, std::string_view key, const Error& cause) const {
    const bool keeps_kind = may_pass(cause) || cause.kind == ErrorKind::InvalidArgument;
    return fail(keeps_kind ? cause.kind : ErrorKind::Unsupported, "cannot {} {}/{}: {}", verb, url_,
                key, cause.message);
  }

  const std::string url_;
  const std::string key_start_;
  mutable S3Bucket bucket_;
};

}  // namespace

Objects make_s3_store(std::string bucket, std::string prefix) {
  return std::make_shared<S3Store>(std::move(bucket), std::move(prefix));
}

}  // namespace rayscope
