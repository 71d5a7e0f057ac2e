#pragma once

#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <functional>

#include "store/connection.h"

namespace rayscope {

// While it exists, `before_write` runs before each write of SQLite to a file. If that returns
// false, the write fails as on a full disk.
class DiskHook {
 public:
  explicit DiskHook(std::function<bool()> before_write) {
    const Connection configures_sqlite("", true);
    hook() = std::move(before_write);
    replace_write(reinterpret_cast<sqlite3_syscall_ptr>(hooked_write));
  }
  DiskHook(const DiskHook&) = delete;
  DiskHook& operator=(const DiskHook&) = delete;
  ~DiskHook() { replace_write(nullptr); }

 private:
  static std::function<bool()>& hook() {
    static std::function<bool()> function;
    return function;
  }

  static ssize_t hooked_write(int file, const void* bytes, std::size_t size, off_t offset) {
    if (hook()()) return pwrite(file, bytes, size, offset);
    errno = ENOSPC;
    return -1;
  }

  static void replace_write(sqlite3_syscall_ptr call) {
    sqlite3_vfs* vfs = sqlite3_vfs_find(nullptr);
    vfs->xSetSystemCall(vfs, "pwrite64", call);
  }
};

}  // namespace rayscope
