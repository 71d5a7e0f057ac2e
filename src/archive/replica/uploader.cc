#include "archive/replica/uploader.h"

#include "archive/layout.h"
#include "archive/replica/run_upload.h"
#include "base/compression.h"
#include "base/units.h"
#include "state/recorded_cluster.h"
#include "store/connection.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

constexpr auto kTimeToLook = 30s;
constexpr auto kTimeToSummarize = 60s;

// Nothing if the archive has no summary of the run that can be read.
Result<std::optional<RunSummary>> summary_in(const ObjectStore& archive, std::string_view run) {
  const auto stored = archive.get(summary_key(run), after(kTimeToLook));
  if (!stored && stored.error().kind == ErrorKind::NotFound) return std::nullopt;
  if (!stored) return stored.error();
  auto summary = parse_stored_summary(*stored);
  if (!summary && summary.error().kind == ErrorKind::Unsupported) return summary.error();
  return summary ? std::optional(*std::move(summary)) : std::nullopt;
}

// Reads every segment, so that uploading a run again is the way to repair it.
Result<bool> is_whole_in(const ObjectStore& archive, std::string_view run) {
  TRY_ASSIGN(auto segments, list_segments(archive, run, after(kTimeToLook)));
  const std::vector<StoredSegment> chain = latest_chain(std::move(segments));
  if (chain.empty() || chain.back().name.kind != SegmentName::Kind::End) return false;
  for (const StoredSegment& segment : chain) {
    TRY_ASSIGN(const std::string bytes, archive.get(segment.object.key, after(kTimeToLook)));
    if (!decompress_checked(bytes)) return false;
  }
  return true;
}

Status send_all_rows(RunUpload& upload, const std::string& path) {
  try {
    const ReadConnection reader = connect_to_read(path);
    reader.connection->execute("BEGIN");
    while (upload.has_more_to_read()) {
      upload.read(*reader.connection, {}, true);
      TRY(upload.send());
    }
    return {};
  } catch (const SQLite::Exception& error) {
    return invalid("cannot read {}: {}", path, error.what());
  }
}

}  // namespace

Result<UploadedRun> upload_recording(const std::string& path, const Objects& archive) {
  TRY_ASSIGN(const auto store, Store::open_to_read(path));
  TRY_ASSIGN(Facts facts, store->facts());
  if (!store->has_ended()) {
    return invalid("{} is still being recorded. Its head uploads it, if RAYSCOPE_ARCHIVE is set.",
                   path);
  }
  const auto run = name_in_archive(facts);
  if (!run) return invalid("{} is not archived: {}", path, run.error().message);
  const std::string url = archive->url() + "/" + *run;

  TRY_ASSIGN(const auto there, summary_in(*archive, *run));
  if (there) {
    const std::int64_t seen_ms = integer_in(facts["last_seen_ms"]).value_or(0);
    const bool is_finished = there->upload.is_finished && there->last_seen_ms >= seen_ms;
    TRY_ASSIGN(const bool is_whole, is_finished ? is_whole_in(*archive, *run) : false);
    if (is_whole) return UploadedRun{url, there->upload.size_bytes, true};
    if (there->last_seen_ms > seen_ms) {
      return invalid("{} ends at {}, and {} goes on until {}. It was left as it is.", path,
                     format_local_time(seen_ms), url, format_local_time(there->last_seen_ms));
    }
  }

  TRY_ASSIGN(const auto state, open_recording(path));
  TRY_ASSIGN(RunUpload upload, RunUpload::begin(archive, *run));
  if (!there) TRY(upload.send_summary(*state, after(kTimeToSummarize)));
  TRY(send_all_rows(upload, path));
  TRY(upload.send_summary(*state, after(kTimeToSummarize)));
  std::ignore = upload.remove_replaced();  // what is left takes room, and is never read
  return UploadedRun{url, upload.progress().size_bytes};
}

}  // namespace rayscope
