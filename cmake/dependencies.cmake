# Every dependency is a static archive, so that the binary needs no file beside it. All come from
# Debian's packages, except libcurl, which scripts/build-libcurl builds from Debian's source.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

set(install_hint "On Debian 12, scripts/install-system-packages installs all that the build needs.")

function(static_dependency name)
  set(archives "")
  foreach(library IN LISTS ARGN)
    find_library(archive_${library} NAMES lib${library}.a)
    if(NOT archive_${library})
      message(FATAL_ERROR "lib${library}.a was not found. ${install_hint}")
    endif()
    list(APPEND archives ${archive_${library}})
  endforeach()
  list(JOIN archives "," group)
  add_library(deps::${name} INTERFACE IMPORTED)
  target_link_libraries(deps::${name} INTERFACE "$<LINK_GROUP:RESCAN,${group}>" Threads::Threads)
endfunction()

# pkg_check_modules would ask a dozen questions, which take a second each for gRPC.
execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --static --libs-only-l grpc++
  OUTPUT_VARIABLE grpc_flags OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE grpc_is_missing)
if(grpc_is_missing)
  message(FATAL_ERROR "gRPC was not found. ${install_hint}")
endif()
separate_arguments(grpc_libraries UNIX_COMMAND "${grpc_flags}")
list(TRANSFORM grpc_libraries REPLACE "^-l" "")
list(REMOVE_DUPLICATES grpc_libraries)
list(REMOVE_ITEM grpc_libraries atomic dl m pthread rt)

set(RAYSCOPE_LIBCURL /opt/rayscope-libcurl CACHE PATH "Where the static libcurl is installed")
set(archive_curl ${RAYSCOPE_LIBCURL}/lib/libcurl.a)
if(NOT EXISTS ${archive_curl})
  message(FATAL_ERROR "${archive_curl} was not found. ${install_hint}")
endif()

static_dependency(base boost_json boost_container utf8proc re2 zstd absl_strings
  absl_strings_internal absl_int128 absl_throw_delegate absl_raw_logging_internal absl_base
  absl_log_severity absl_spinlock_wait)
static_dependency(net boost_url curl ssl crypto)
target_include_directories(deps::net INTERFACE ${RAYSCOPE_LIBCURL}/include)
static_dependency(protobuf protobuf z)
static_dependency(grpc ${grpc_libraries})
static_dependency(sqlite SQLiteCpp sqlite3)
target_compile_definitions(deps::sqlite INTERFACE SQLITE_ENABLE_PREUPDATE_HOOK)
static_dependency(allocator jemalloc)
static_dependency(yaml yaml-cpp)
static_dependency(aws_formats inih pugixml)
