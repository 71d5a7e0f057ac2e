#pragma once

#include <functional>
#include <optional>
#include <string>

#include "net/http/http.h"
#include "net/socket.h"

// HTTP/1.1 messages on a socket. The only code that includes Beast.
namespace rayscope {

// `unread` carries bytes over from one request to the next. Returns nothing if the peer closed
// between requests; fails with Overloaded if the body is larger than `max_body`.
Result<std::optional<HttpRequest>> read_request(Socket& socket, std::string& unread,
                                                std::size_t max_body, Deadline deadline);

struct ResponseReader {
  std::function<Status(HttpResponse head)> on_head;
  std::function<Status(std::string_view data)> on_body;
  // Asked before each wait.
  std::function<Deadline()> deadline;
};

// Reads as Socket::read_some does.
using ByteSource = std::function<Result<std::size_t>(std::span<char>, Deadline)>;

Status read_response(Socket& socket, bool has_body, const ResponseReader& reader);
Status read_response(const ByteSource& source, bool has_body, const ResponseReader& reader);

std::string_view reason_phrase(int status);
// Line breaks in names and values become spaces.
void append_headers(std::string& head, const Fields& headers);

}  // namespace rayscope
