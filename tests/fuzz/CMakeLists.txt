add_library(fuzz_targets STATIC
  assistant_targets.cc
  config_targets.cc intake_targets.cc library_targets.cc process_targets.cc question_targets.cc
  replica_targets.cc run_targets.cc store_targets.cc targets.cc text_targets.cc)
compile_by_folder(fuzz_targets)
target_include_directories(fuzz_targets PUBLIC .. PRIVATE ../unit ${PROJECT_BINARY_DIR}/embedded)
target_compile_options(fuzz_targets PRIVATE -O0)
target_link_libraries(fuzz_targets PUBLIC rayscope_cli simulation PRIVATE rayscope_warnings)

# Needs Clang. Other builds compile its source, so that the linter knows how.
add_library(fuzz_main OBJECT main.cc)
target_link_libraries(fuzz_main PUBLIC fuzz_targets PRIVATE rayscope_warnings)
add_executable(fuzzer EXCLUDE_FROM_ALL)
target_link_libraries(fuzzer PRIVATE fuzz_main)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
