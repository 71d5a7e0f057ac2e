set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# With a base directory, a wheel built from another copy of the tree reuses the cached objects.
# Without that sloppiness, ccache would keep nothing that uses a precompiled header.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
    CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

find_program(LLD ld.lld)
if(LLD)
  add_link_options(-fuse-ld=lld)
endif()
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)

add_library(rayscope_warnings INTERFACE)
target_compile_options(rayscope_warnings INTERFACE
  -Wall -Wextra
  -Wno-missing-field-initializers  # designated initializers leave the rest at their defaults
  # GCC 12 gives these as false alarms in the standard library's code.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
  $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread>
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>  # takes the files of a unity build for headers
  $<$<BOOL:${RAYSCOPE_WERROR}>:-Werror>)
