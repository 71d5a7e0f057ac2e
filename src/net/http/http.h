#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace rayscope {

class Socket;

// Headers and query parameters keep their order, and a name may repeat.
using Fields = std::vector<std::pair<std::string, std::string>>;

// The first value of `name`, in any letter case.
std::optional<std::string_view> find_field(const Fields& fields, std::string_view name);

struct HttpRequest {
  std::string method = "GET";
  std::string target;  // the path and query as sent, still percent-encoded
  Fields headers;
  std::string body;
};

// The receiving end of a streamed response.
class BodyStream {
 public:
  virtual ~BodyStream() = default;
  // Fails once the client has left or has stopped reading.
  virtual Status write(std::string_view data) = 0;
  virtual bool client_has_left() const = 0;
};

struct HttpResponse {
  int status = 200;
  std::string content_type = "application/json";
  Fields headers;
  std::string body;
  // If set, makes the body, in chunks. An error cuts the response off, so the client can tell.
  std::function<Status(BodyStream&)> stream;
  // If set, nothing is sent: the function gets the connection, and the bytes already read from it.
  std::function<void(Socket&, std::string_view unread)> take_over;
};

HttpResponse text_response(int status, std::string text);

struct RequestTarget {
  std::vector<std::string> segments;  // decoded, without empty ones
  Fields query;                       // decoded

  std::string path() const;
};

Result<RequestTarget> parse_target(std::string_view target);
std::string percent_encode(std::string_view text);
// `path` must already be encoded.
std::string make_target(std::string_view path, const Fields& query);

}  // namespace rayscope
