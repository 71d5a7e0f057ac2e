#include "agent/logs/log_service.h"

#include <memory>
#include <span>
#include <thread>

#include "base/markup.h"
#include "base/text.h"
#include "logs/glob.h"
#include "logs/log_follower.h"
#include "logs/log_search.h"
#include "ray/agent/agent_calls.h"
#include "ray/agent/native_calls.h"

namespace rayscope {
namespace {

Status follow(LogFollower follower, Millis interval, LogReply& reply) {
  while (!reply.cancelled()) {
    TRY_ASSIGN(const std::string block, follower.read());
    if (!block.empty()) {
      TRY(reply.write(block));
      continue;
    }
    for (const Deadline next = after(interval); Clock::now() < next && !reply.cancelled();) {
      std::this_thread::sleep_until(sooner(next, 100ms));
    }
  }
  return {};
}

Status stream_log(const LogFolder& folder, const LogRead& read, LogReply& reply) {
  Result<LogFile> file = folder.open(read.name);
  if (!file) {
    reply.refuse(file.error().message);
    return {};
  }
  reply.accept();
  const std::int64_t size = file->size();
  const std::int64_t end = std::min(read.end.value_or(size), size);
  std::int64_t start = read.start;
  if (read.last_lines) {
    TRY_ASSIGN(start, file->start_of_last_lines(*read.last_lines, start, end));
  }
  if (read.follow_interval) {
    return follow({folder, read.name, *std::move(file), start}, *read.follow_interval, reply);
  }
  return file->copy(start, end, [&](std::string_view block) { return reply.write(block); });
}

// Parses an HTTP Range of "bytes=A-B", "bytes=A-" or "bytes=-COUNT". The returned end is exclusive.
std::optional<std::pair<std::int64_t, std::int64_t>> parse_range(std::string_view header,
                                                                 std::int64_t size) {
  constexpr std::string_view kUnit = "bytes=";
  if (!header.starts_with(kUnit)) return {};
  const auto ends = split(header.substr(kUnit.size()), '-');
  if (ends.size() != 2) return {};
  const auto first = parse_int(ends[0]);
  const auto last = ends[1].empty() && first ? size : parse_int(ends[1]);
  if (!last || (!first && !ends[0].empty())) return {};
  const std::int64_t start = first ? *first : std::max<std::int64_t>(0, size - *last);
  const std::int64_t end = first ? std::min(*last, size - 1) + 1 : size;
  if (start >= end) return {};
  return std::pair(start, end);
}

HttpResponse file_response(std::string_view name, LogFile opened, const HttpRequest& request) {
  const auto file = std::make_shared<LogFile>(std::move(opened));
  const std::int64_t size = file->size();
  const bool is_text = name.ends_with(".log") || name.ends_with(".out") || name.ends_with(".err");
  HttpResponse response{.content_type = is_text ? "text/plain" : "application/octet-stream",
                        .headers = {{"Accept-Ranges", "bytes"}}};
  std::pair<std::int64_t, std::int64_t> part(0, size);
  if (const auto header = find_field(request.headers, "Range")) {
    const auto range = parse_range(*header, size);
    if (!range) {
      response = text_response(416, fmt::format("Ask for one range within {} bytes.\n", size));
      response.headers.emplace_back("Content-Range", fmt::format("bytes */{}", size));
      return response;
    }
    part = *range;
    response.status = 206;
    response.headers.emplace_back("Content-Range",
                                  fmt::format("bytes {}-{}/{}", part.first, part.second - 1, size));
  }
  response.stream = [file, part](BodyStream& body) {
    return file->copy(part.first, part.second, [&](auto block) { return body.write(block); });
  };
  return response;
}

std::string escape_html(std::string_view text) {
  return escape_markup(valid_utf8(text));
}

HttpResponse index_response(std::span<const std::string> names) {
  std::string page = "<!doctype html>\n<title>Logs</title>\n<ul>\n";
  for (const std::string& name : names) {
    page += fmt::format("<li><a href=\"/logs/{}\">{}</a></li>\n",
                        replace_all(percent_encode(name), "%2F", "/"), escape_html(name));
  }
  return {.content_type = "text/html; charset=utf-8", .body = page + "</ul>\n"};
}

}  // namespace

void serve_logs(RpcServer& server, const LogFolder& folder) {
  serve_list_logs(server, [folder](std::string_view glob) { return folder.find(glob); });
  serve_stream_log(server, [folder](const LogRead& read, LogReply& reply) {
    return stream_log(folder, read, reply);
  });
  serve_log_search(
      server, [folder](const LogSearch& search, Deadline deadline) -> Result<LogMatches> {
        TRY_ASSIGN(const auto files, expand_globs(search.globs, [&](std::string_view glob) {
                     return folder.find(glob);
                   }));
        const auto read = [&](const std::string& name, const ByteSink& sink,
                              const GapSink&) -> Status {
          TRY_ASSIGN(const LogFile file, folder.open(name));
          return file.copy(0, file.size(), sink);
        };
        return search_logs(search, files, read, deadline);
      });
}

HttpResponse get_log_path(const LogFolder& folder, const HttpRequest& request,
                          const RequestTarget& target) {
  if (request.method != "GET" && request.method != "HEAD") {
    return text_response(405, "Logs can only be read.\n");
  }
  const std::string name = join(std::span(target.segments).subspan(1), "/");
  Result<LogFile> file = folder.open(name);
  if (file) return file_response(name, *std::move(file), request);
  if (file.error().kind != ErrorKind::NotFound) {
    return text_response(503, file.error().message + "\n");
  }
  const std::string prefix = name.empty() ? "" : escape_glob(name) + "/";
  if (!name.empty()) {
    const auto itself = folder.find(prefix);
    if (!itself || itself->empty()) return text_response(404, file.error().message + "\n");
  }
  const auto names = folder.find(prefix + "*");
  return names ? index_response(*names) : text_response(503, names.error().message + "\n");
}

}  // namespace rayscope
