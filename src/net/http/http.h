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

// "Name: value", with any line break turned into a space, so that it cannot add a header.
std::string header_line(std::string_view name, std::string_view value);

struct HttpRequest {
  std::string method = "GET";
  std::string target;  // the path and query as sent, still percent-encoded
  Fields headers;
  std::string body;
};

// Where a handler writes the body of a streamed response.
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
  // If set, this writes the body in chunks. If it fails, the connection is closed without the last
  // chunk, so that the client can tell that the body is incomplete.
  std::function<Status(BodyStream&)> stream;
  // If set, the server sends nothing itself. It hands this function the connection, and any bytes
  // that it has read past the request.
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
