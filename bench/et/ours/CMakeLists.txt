# Our products are launched by the same harness as upstream's.
if(NOT TARGET npu-et-upstream)
  return()
endif()

add_library(npu-et-model OBJECT model.cpp)
target_include_directories(npu-et-model SYSTEM PRIVATE ${GGML_NPU_LLAMA_SOURCE}/ggml/include)
target_link_libraries(npu-et-model PUBLIC npu-core npu-et-upstream CLI11::CLI11)

foreach(program compare sweep)
  add_executable(npu-et-${program} ${program}.cpp)
  target_link_libraries(npu-et-${program} PRIVATE npu-et-model npu-core)
endforeach()
