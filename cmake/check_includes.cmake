# Usage: cmake -DFOLDER=src/LAYER "-DUSES=LAYER;..." -P check_includes.cmake
# Fails if a file of the layer includes a header of a layer that it does not use.
cmake_minimum_required(VERSION 3.25)

cmake_path(ABSOLUTE_PATH FOLDER)
cmake_path(GET FOLDER FILENAME layer)
cmake_path(GET FOLDER PARENT_PATH root)
set(allowed ${layer} ${USES})
file(GLOB_RECURSE files ${FOLDER}/*.cc ${FOLDER}/*.h)

foreach(file IN LISTS files)
  file(STRINGS ${file} includes REGEX "^# *include +[\"<][^/]+/")
  foreach(include IN LISTS includes)
    string(REGEX MATCH "[\"<]([^/]+)/" matched "${include}")
    if(IS_DIRECTORY ${root}/${CMAKE_MATCH_1} AND NOT CMAKE_MATCH_1 IN_LIST allowed
        AND NOT include MATCHES "<net/")  # the C library has a folder of that name too
      message(SEND_ERROR "${file}: ${include}\n"
        "The layer ${layer} may not use ${CMAKE_MATCH_1}. See the layers in CMakeLists.txt.")
    endif()
  endforeach()
endforeach()
