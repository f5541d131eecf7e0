add_library(npu-sim-tensix-coprocessor STATIC l1.cpp)
target_include_directories(npu-sim-tensix-coprocessor PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-sim-tensix-coprocessor PUBLIC fmt::fmt)
# Whole models run here in every kind of build. Separate multiplies and adds must stay separate.
target_compile_options(npu-sim-tensix-coprocessor PRIVATE -O2 -fno-sanitize=thread -ffp-contract=off -Wno-psabi)
