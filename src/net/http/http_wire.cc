#include "net/http/http_wire.h"

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>

#include "base/text.h"

namespace rayscope {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using BeastText = boost::beast::string_view;

constexpr std::uint32_t kMaxHeadBytes = 64 * 1024;

template <bool kIsRequest>
class Parser final : public http::basic_parser<kIsRequest> {
 public:
  explicit Parser(std::uint64_t max_body) {
    this->header_limit(kMaxHeadBytes);
    this->body_limit(max_body);
  }

  // Consumes from `unread`, and reads the source when that is not enough. False at a clean end.
  Result<bool> advance(const ByteSource& source, std::string& unread, Deadline deadline) {
    error_code error = http::error::need_more;
    if (!unread.empty()) unread.erase(0, this->put(boost::asio::buffer(unread), error));
    if (error == http::error::need_more) {
      std::array<char, 65536> buffer;
      TRY_ASSIGN(const std::size_t count, source(buffer, deadline));
      unread.append(buffer.data(), count);
      if (count > 0) return true;
      if (!this->got_some()) return false;
      this->put_eof(error);
      if (error) return Error{ErrorKind::Unavailable, "the connection closed mid-message"};
    }
    if (error == http::error::body_limit) return Error{ErrorKind::Overloaded, "body too large"};
    if (error) return invalid("not valid HTTP ({})", error.message());
    return true;
  }

  std::string method;
  std::string target;
  int status = 0;
  Fields headers;
  std::string body;

 private:
  void on_request_impl(http::verb, BeastText verb, BeastText path, int, error_code&) override {
    method = verb;
    target = path;
  }
  void on_response_impl(int code, BeastText, int, error_code&) override { status = code; }
  void on_field_impl(http::field, BeastText name, BeastText value, error_code&) override {
    headers.emplace_back(name, value);
  }
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(BeastText data, error_code&) override {
    body.append(data.data(), data.size());
    return data.size();
  }
  void on_chunk_header_impl(std::uint64_t, BeastText, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText data, error_code& error) override {
    return on_body_impl(data, error);
  }
  void on_finish_impl(error_code&) override {}
};

ByteSource source_of(Socket& socket) {
  return std::bind_front(&Socket::read_some, &socket);
}

}  // namespace

Result<std::optional<HttpRequest>> read_request(Socket& socket, std::string& unread,
                                                std::size_t max_body, Deadline deadline) {
  Parser<true> parser(max_body);
  bool invited = false;
  while (!parser.is_done()) {
    if (parser.is_header_done() && !invited && find_field(parser.headers, "Expect")) {
      TRY(socket.write_all("HTTP/1.1 100 Continue\r\n\r\n", time_left(deadline)));
      invited = true;
    }
    TRY_ASSIGN(const bool open, parser.advance(source_of(socket), unread, deadline));
    if (!open) return std::optional<HttpRequest>();
  }
  // Lets the server treat HTTP/1.0 clients like any other that wants the connection closed.
  if (!parser.keep_alive()) parser.headers.insert(parser.headers.begin(), {"Connection", "close"});
  return std::optional(HttpRequest{std::move(parser.method), std::move(parser.target),
                                   std::move(parser.headers), std::move(parser.body)});
}

Status read_response(Socket& socket, bool has_body, const ResponseReader& reader) {
  return read_response(source_of(socket), has_body, reader);
}

Status read_response(const ByteSource& source, bool has_body, const ResponseReader& reader) {
  Parser<false> parser(std::numeric_limits<std::uint64_t>::max());
  parser.skip(!has_body);
  std::string unread;
  bool head_delivered = false;
  while (!parser.is_done()) {
    TRY_ASSIGN(const bool open, parser.advance(source, unread, reader.deadline()));
    if (!open) return Error{ErrorKind::Unavailable, "the connection closed without a reply"};
    if (parser.is_header_done() && !head_delivered) {
      head_delivered = true;
      const std::string type(find_field(parser.headers, "Content-Type").value_or(""));
      TRY(reader.on_head({parser.status, type, std::move(parser.headers)}));
    }
    if (!parser.body.empty()) TRY(reader.on_body(parser.body));
    parser.body.clear();
  }
  return {};
}

std::string_view reason_phrase(int status) {
  const BeastText phrase = http::obsolete_reason(static_cast<http::status>(status));
  return {phrase.data(), phrase.size()};
}

void append_headers(std::string& head, const Fields& headers) {
  for (const auto& [name, value] : headers) {
    std::string line = fmt::format("{}: {}", name, value);
    std::ranges::replace_if(line, [](char c) { return c == '\r' || c == '\n'; }, ' ');
    head.append(line).append("\r\n");
  }
}

}  // namespace rayscope
