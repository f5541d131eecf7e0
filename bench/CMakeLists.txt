add_executable(npu-peak peak.cpp)
target_link_libraries(npu-peak PRIVATE Threads::Threads fmt::fmt nlohmann_json::nlohmann_json)

npu_find_package(benchmark libbenchmark-dev)
add_executable(npu-sweep sweep.cpp)
target_link_libraries(npu-sweep PRIVATE npu-core benchmark::benchmark)

if(NPU_SIMULATES_ET)
  add_subdirectory(et/upstream)
  add_subdirectory(et/ours)
endif()
if(NPU_HAS_HEXAGON)
  add_subdirectory(hexagon)
endif()
