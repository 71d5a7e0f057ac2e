#include "agent/services/library_service.h"

namespace rayscope {

LibraryService::LibraryService(const AgentOptions& options, std::string incarnation,
                               const Registry* registry, LocalFiles::WorkerPids worker_pids,
                               RpcServer& server)
    : incarnation_(std::move(incarnation)),
      registry_(registry),
      files_(options, std::move(worker_pids)) {
  serve_library_changes(server, std::bind_front(&LibraryService::answer, this));
}

Status LibraryService::answer(LibraryCursor since, bool only_facts, const LibraryChangeSink& send) {
  if (since.incarnation != incarnation_) since = {};
  LibraryCursor next{incarnation_};
  JsonWriter records;
  std::string problem;
  {
    const MutexLock lock(mutex_);
    if (const Status read = reader_.read(files_); !read) problem = read.error().message;
    next.records = reader_.records().version();
    records.begin_object();
    reader_.records().visit_changed(since.records, [&](const std::string& key, const Json& record) {
      write_json(records.key(key), record);
    });
  }
  next.metrics = Clock::now().time_since_epoch().count();
  TRY(send({.next = next, .records = records.end_object().take(), .problem = problem}));
  if (registry_ == nullptr) return {};
  return registry_->scrape_changes(Clock::time_point(Clock::duration(since.metrics)), only_facts,
                                   [&](std::string_view text) { return send({.metrics = text}); });
}

}  // namespace rayscope
