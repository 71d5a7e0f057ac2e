#pragma once

#include "archive/history_folder.h"
#include "server/recording/live_upload.h"

namespace rayscope {

// All that a server does for RAYSCOPE_ARCHIVE. It uploads its own recording, and the recordings
// that earlier clusters on this host could not finish uploading.
class Archiving {
 public:
  // Null if `url` is empty or the store cannot be archived. In that case, every answer says why.
  static std::unique_ptr<Archiving> start(const std::string& url, Store& store, StateService& state,
                                          const HistorySettings& history);
  Archiving(Objects archive, std::string run, Store& store, StateService& state,
            HistorySettings history);

  void finish() { upload_.finish(); }

 private:
  std::string mark_of(const std::string& recording) const;
  Status upload_what_others_left() const;

  const Objects archive_;
  const HistorySettings history_;
  const std::string own_mark_;
  LiveUpload upload_;
  OutageLog outage_{"upload an earlier recording to the archive"};
  std::optional<Periodic> catching_up_;
};

}  // namespace rayscope
