set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# With a base directory, a wheel built from another copy of the tree reuses the cached objects.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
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
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>  # false alarms in GCC 12
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>  # takes the files of a unity build for headers
  $<$<BOOL:${RAYSCOPE_WERROR}>:-Werror>)
