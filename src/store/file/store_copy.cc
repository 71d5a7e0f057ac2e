#include "store/file/store_copy.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>

#include "base/system.h"
#include "store/connection.h"

namespace rayscope {

Result<FileDescriptor> copy_if_in_memory(Store& store, Deadline deadline) {
  std::unique_ptr<unsigned char, decltype(&sqlite3_free)> image(nullptr, sqlite3_free);
  sqlite3_int64 size = 0;
  TRY(store.read(deadline, [&](Reader& reader) {
    sqlite3* database = reader.connection().database().getHandle();
    if (*sqlite3_db_filename(database, "main") != '\0') return;
    image.reset(sqlite3_serialize(database, "main", &size, 0));
    if (!image) throw SQLite::Exception("there is no memory for a copy of it");
  }));
  if (!image) return FileDescriptor();
  FileDescriptor file(memfd_create("rayscope-store", MFD_CLOEXEC));
  if (!file || write(file.get(), image.get(), size) != size)
    return fail(ErrorKind::Internal, "cannot copy the store: {}", errno_text());
  return file;
}

Result<std::unique_ptr<Store>> open_copy(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = file ? lseek(file.get(), 0, SEEK_END) : 0;
  void* image = file ? mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0) : MAP_FAILED;
  if (image == MAP_FAILED)
    return fail(ErrorKind::Internal, "cannot read the copy of the store: {}", errno_text());
  TRY_ASSIGN(auto store, Store::open({}));
  TRY(store->read(Deadline::max(), [&](Reader& reader) {
    sqlite3* database = reader.connection().database().getHandle();
    if (sqlite3_deserialize(database, "main", static_cast<unsigned char*>(image), size, size,
                            SQLITE_DESERIALIZE_READONLY) != SQLITE_OK)
      throw SQLite::Exception(database);
  }));
  return store;
}

}  // namespace rayscope
