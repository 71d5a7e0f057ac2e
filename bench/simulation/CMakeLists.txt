add_library(simulation STATIC cluster.cc gcs.cc nodes.cc task_events.cc)
compile_by_folder(simulation)
target_include_directories(simulation PUBLIC ..)
target_link_libraries(simulation PUBLIC rayscope_ray PRIVATE rayscope_warnings)

add_executable(simulated_cluster main.cc)
target_link_libraries(simulated_cluster PRIVATE simulation rayscope_warnings)
