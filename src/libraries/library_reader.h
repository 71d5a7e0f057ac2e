#pragma once

#include "libraries/data/data_log.h"
#include "libraries/record_book.h"
#include "libraries/tune/tune_files.h"

namespace rayscope {

// Follows the files of all the libraries on one node.
class LibraryReader {
 public:
  // Goes on past a library whose files cannot be read, and returns the first such error.
  // `node_zone` stands for that of a log whose file does not tell when it was written.
  Status read(SessionFiles& files, const LogZone& node_zone = {});

  const RecordBook& records() const { return records_; }

 private:
  RecordBook records_;
  FileTails tails_;
  DataLogReader data_;
  TuneReader tune_;
};

}  // namespace rayscope
