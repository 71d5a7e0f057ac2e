#pragma once

#include <boost/json/object.hpp>
#include <functional>
#include <map>
#include <memory>

#include "base/json.h"
#include "base/mutex.h"

namespace rayscope::mcp {

inline constexpr std::size_t kMaxMessageBytes = 1U << 20U;

// What a session offers, and how it reaches its client.
struct SessionParts {
  std::string instructions;
  boost::json::array tools;  // as tools/list gives them
  // Called only with the name of one of `tools`. The text of the result or error goes to the model.
  std::function<Result<std::string>(std::string_view tool, const Json& arguments)> call;
  // Starts a call, usually on another thread. Returns false if there is no room for it.
  std::function<bool(std::function<void()>)> start;
  // Writes one message, which ends in a newline. Never called by two threads at once.
  std::function<void(std::string_view)> send;
};

// The server's side of the Model Context Protocol, with one JSON-RPC message on each line. It
// serves both the revisions that begin with `initialize`, and those in which each request names its
// revision.
class Session {
 public:
  explicit Session(SessionParts parts) : parts_(std::move(parts)) {}

  // Takes the client's bytes, in pieces of any size, from one thread.
  void receive(std::string_view bytes);

 private:
  struct Request {
    Json id;
    Json params;
    bool names_its_revision = false;
  };

  void handle_line(std::string_view line);
  // Refuses the request, and returns false, unless it names a revision that is served.
  bool check_revision(const Request& request);
  void handle_request(std::string_view method, const Request& request);
  void start_call(const Request& request);
  void run_call(const Request& request, std::int64_t number);
  // Whether the call has neither been answered nor cancelled.
  bool is_awaited(const Request& request, std::int64_t number);
  void end_call(const Request& request, std::int64_t number, const Result<std::string>& outcome);

  void reply(const Request& request, boost::json::object result);
  void refuse(const Json& id, int code, std::string_view message, const Json& data = {});
  void send(const Json& id, std::string_view key, boost::json::object content);

  const SessionParts parts_;
  std::string line_;
  bool skips_line_ = false;  // it is too long, and has been refused
  Mutex sending_;
  Mutex mutex_;
  // The number of each awaited call, by its id. A client may use a cancelled call's id again.
  std::map<std::string, std::int64_t> awaited_ ABSL_GUARDED_BY(mutex_);
  std::int64_t calls_ = 0;
};

}  // namespace rayscope::mcp
