add_library(npu-sim-et-chip OBJECT dram.cpp)
target_include_directories(npu-sim-et-chip PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-sim-et-chip PRIVATE fmt::fmt)
# Whole models run here in every kind of build. The board reads memory during a launch, as a DMA engine does.
target_compile_options(npu-sim-et-chip PRIVATE -O2 -fno-sanitize=thread)
