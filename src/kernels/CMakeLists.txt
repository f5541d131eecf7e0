# Each target compiles these for itself.
set(sources
  command_loop.cpp share.cpp
  formats/decode.cpp formats/encode.cpp formats/rows.cpp
  math/functions.cpp
  ops/arrange.cpp ops/attention.cpp ops/convolution.cpp ops/copy.cpp ops/elementwise.cpp ops/im2col.cpp
  ops/indexed_rows.cpp ops/matmul.cpp ops/pool.cpp ops/recurrence.cpp ops/reduce.cpp ops/resample.cpp ops/rope.cpp
  ops/solve.cpp ops/sort.cpp ops/sparse_attention.cpp ops/streams.cpp)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY NPU_KERNEL_SOURCES ${sources})

# Only the CPU's builds have these, and define NPU_ON_HOST.
set(sources host_only/host_types.cpp host_only/outer_product.cpp host_only/signals.cpp)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY NPU_HOST_KERNEL_SOURCES ${sources})
