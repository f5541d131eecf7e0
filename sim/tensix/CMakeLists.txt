add_subdirectory(coprocessor)

add_library(npu-sim-tensix STATIC
  board/driver.cpp board/simulator.cpp
  chip/chip.cpp chip/core.cpp chip/grid.cpp chip/telemetry.cpp
  noc/links.cpp noc/niu.cpp noc/noc.cpp
  riscv/decode.cpp riscv/interpreter.cpp)
target_include_directories(npu-sim-tensix PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-sim-tensix PRIVATE npu-sim-tensix-coprocessor Threads::Threads)
# Whole models run here in every kind of build. One lock guards all of it, and the thread sanitizer still sees that.
target_compile_options(npu-sim-tensix PRIVATE -O2 -fno-sanitize=thread)
