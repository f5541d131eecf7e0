add_library(npu-et-model OBJECT model.cpp)
target_include_directories(npu-et-model PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(npu-et-model PUBLIC npu-core CLI11::CLI11)

add_executable(npu-et-sweep sweep.cpp)
target_link_libraries(npu-et-sweep PRIVATE npu-et-model npu-core)

if(TARGET npu-et-upstream)
  add_executable(npu-et-compare compare.cpp)
  target_link_libraries(npu-et-compare PRIVATE npu-et-model npu-core npu-et-upstream)
endif()
