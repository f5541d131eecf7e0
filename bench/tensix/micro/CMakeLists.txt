# The unit tests run the same programs, and add this folder if the bench has not.
add_library(npu-tensix-micro-programs STATIC board.cpp figures.cpp program.cpp)
target_link_libraries(npu-tensix-micro-programs PUBLIC npu-sim-tensix fmt::fmt)

if(GGML_NPU_BENCH)
  add_executable(npu-tensix-micro main.cpp)
  target_link_libraries(npu-tensix-micro PRIVATE npu-tensix-micro-programs)
endif()
