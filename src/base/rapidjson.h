#pragma once

// Include RapidJSON through this header, and only in .cc files.

// RapidJSON 1.1 adds to a null pointer when a stack first grows, which UBSan would report.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <new>

namespace rayscope {

// RapidJSON's own allocator returns null when memory runs out, and the library then crashes.
struct ThrowingAllocator : rapidjson::CrtAllocator {
  // NOLINTNEXTLINE(*-identifier-naming, *-shadowing-base-method): RapidJSON calls it by name
  void* Realloc(void* block, std::size_t old_size, std::size_t size) {
    void* resized = CrtAllocator::Realloc(block, old_size, size);
    if (resized == nullptr && size > 0) throw std::bad_alloc();
    return resized;
  }
};

}  // namespace rayscope
